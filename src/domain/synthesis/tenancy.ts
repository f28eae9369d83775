import { appId } from '../common/app-id.js';
import type { Application } from '../common/application.js';
import { Refusal } from '../common/errors.js';
import { settingsOf } from '../rollout/annotations.js';

/** Throws a `Refusal` unless the Application names this Composition as the one that may write to it. */
export function checkAccepts(app: Application, composition: string): void {
  const { managed, composition: owner } = settingsOf(app);
  if (managed && owner?.trim() === composition) return;
  throw new Refusal(
    'not-managed',
    `${appId(app)} does not accept this Composition: it needs the annotations slipway/managed: "true" and slipway/composition: ${composition}.`,
  );
}
