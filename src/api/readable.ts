// What a list may show to a caller who may read only some apps.
import { orElse } from '../async.js';
import { may, mayForAllApps } from '../auth/caller.js';
import { SECOND } from '../domain/common/duration.js';
import { sameRepository, splitImage } from '../domain/common/image.js';
import type { AppScope } from './operation.js';
import type { CallContext } from './types.js';

const ARGO_TIMEOUT_MS = 2 * SECOND;
const RECENT_ROLLOUTS = 200;

/** The `apps` of a list whose input names one app, or else means those that the caller may read. */
export function namedAppOrReadable({ app }: { app?: string }): AppScope {
  return app === undefined ? 'filtered' : [app];
}

/** Those with rollouts that the caller may read. Undefined if the caller may read all. */
export async function readableApps({ caller, ledger }: CallContext): Promise<string[] | undefined> {
  if (mayForAllApps(caller, 'read')) return undefined;
  return (await ledger.apps()).filter((app) => may(caller, 'read', app));
}

/** Some apps, by which to tell whether a lock's pattern or a blocked image concerns them. */
export interface KnownApps {
  apps: string[];
  usesImage: (image: string) => boolean;
}

/** `app`, or else all that the caller may read, as Argo CD and the ledger know them. */
export async function knownApps(context: CallContext, app?: string): Promise<KnownApps> {
  const { caller, ledger, appRows, registryProxy } = context;
  const recorded = app === undefined ? await readableApps(context) : [app];
  const [rows, rollouts] = await Promise.all([
    // People read locks and blocks during an incident, when Argo CD may be unavailable.
    orElse(appRows(app), ARGO_TIMEOUT_MS, []),
    ledger.list({ apps: recorded }, RECENT_ROLLOUTS),
  ]);
  const readable = rows.filter((row) => may(caller, 'read', row.app));
  const images = [...readable, ...rollouts].flatMap((each) => each.images);
  const names = [...new Set(images.map((image) => splitImage(image).name))];
  return {
    apps: [...new Set([...(recorded ?? []), ...readable.map((row) => row.app)])],
    usesImage: (image) => names.some((name) => sameRepository(name, image, registryProxy)),
  };
}
