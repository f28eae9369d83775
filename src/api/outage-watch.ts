// Which of the services that slipway depends on are unavailable, and since when.
import type { ArgoConnections } from '../argo/types.js';
import { orElse, within } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { messageOf } from '../domain/common/errors.js';

export interface ServiceOutage {
  service: 'Temporal' | 'The ledger' | 'The data directory' | 'Argo CD';
  reason: string;
  /** When this worker noticed it. */
  since: string;
}

interface Probes {
  argo: Pick<ArgoConnections, 'all'>;
  pingLedger(): Promise<unknown>;
  pingTemporal(): Promise<unknown>;
  whyStateUnavailable(): Promise<string | undefined>;
}

/** What `whyStateUnavailable` says of the ledger. Any other reason is about the data directory. */
export const LEDGER_UNREACHABLE = 'state backend unreachable';

/** A ping that gives up by itself after this long can say why. One that does not is waited for a little longer. */
export const PING_TIMEOUT_MS = 2 * SECOND;
const SILENCE_TIMEOUT_MS = 2.5 * SECOND;
/** During an outage a check is slow, and a reader is given the last answer sooner. */
const RECHECK_TIMEOUT_MS = 0.2 * SECOND;

const whyNoAnswer = (ping: Promise<unknown>): Promise<string | undefined> =>
  within(SILENCE_TIMEOUT_MS, ping).then(() => undefined, messageOf);

/** `whyStateUnavailable` also reports the ledger, whose own ping gives a better reason. */
async function whyUnwritable(checking: Promise<string | undefined>): Promise<string | undefined> {
  const reason = await orElse(checking, SILENCE_TIMEOUT_MS, undefined);
  return reason && reason !== LEDGER_UNREACHABLE ? `The ${reason}.` : undefined;
}

/** Each call of the returned function checks again. Calls at the same time share one check. */
export function watchOutages({
  argo,
  pingLedger,
  pingTemporal,
  whyStateUnavailable,
}: Probes): () => Promise<ServiceOutage[]> {
  let known = new Map<string, ServiceOutage>();
  let checking: Promise<ServiceOutage[]> | undefined;

  async function check(): Promise<ServiceOutage[]> {
    const now = new Date().toISOString();
    const [temporal, ledger, directory] = await Promise.all([
      whyNoAnswer(pingTemporal()),
      whyNoAnswer(pingLedger()),
      whyUnwritable(whyStateUnavailable()),
    ]);
    const found = new Map<string, ServiceOutage>();
    function note(service: ServiceOutage['service'], reason: string | undefined, key: string = service): void {
      if (reason) found.set(key, { service, reason, since: known.get(key)?.since ?? now });
    }
    note('Temporal', temporal);
    note('The ledger', ledger);
    note('The data directory', directory);
    for (const each of argo.all()) note('Argo CD', each.whyUnavailable(), `Argo CD ${each.name}`);
    known = found;
    return [...known.values()];
  }

  return () => {
    checking ??= check().finally(() => (checking = undefined));
    const isSlow = known.has('Temporal') || known.has('The ledger');
    return isSlow ? orElse(checking, RECHECK_TIMEOUT_MS, [...known.values()]) : checking;
  };
}
