import { createAdmissionActivities } from '../activities/admit.js';
import { createVerdictActivities } from '../activities/await-verdict.js';
import { createRollbackActivities } from '../activities/choose-rollback.js';
import { withTemporalFailures } from '../activities/failures.js';
import { type Controller, createLeadActivities } from '../activities/lead.js';
import { createNotifyActivities } from '../activities/notify.js';
import { createStatusActivities } from '../activities/record-status.js';
import { createSupersessionActivities } from '../activities/supersede.js';
import { createGitActivities } from '../activities/update-git.js';
import { describeRollout } from '../client/describe.js';
import { call } from '../client/temporal-connection.js';
import type { Config } from '../config.js';
import { forwardChanges } from '../controllers/forward-changes.js';
import { reconcileLedger } from '../controllers/reconcile-ledger.js';
import { SECOND } from '../domain/common/duration.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { createPublisher } from '../observer/publisher.js';
import { repeat } from './repeat.js';
import type { Services } from './services.js';

const RECONCILE_INTERVAL = 10 * SECOND;

/** Every activity that this worker runs. */
export function createActivities(
  config: Config,
  services: Services,
  apiActivities: object,
  searchable: boolean,
): object {
  const { temporal, ledger, metrics, notifier, synthesis, log } = services;
  const publisher = createPublisher(services);
  forwardChanges({ ...services, publisher });
  const status = createStatusActivities({
    ...services,
    searchable,
    notifies: notifier.enabled,
    onSaved: metrics.rolloutSaved,
  });
  const save = status.saveStatus;
  const inTemporal = async (id: string): Promise<RolloutResult | undefined> =>
    (await describeRollout(temporal, id))?.result;

  const duties: Controller[] = [
    (signal) => publisher.run(signal),
    (signal) =>
      repeat('reconcile the ledger', RECONCILE_INTERVAL, signal, log, () =>
        call(temporal, () => reconcileLedger({ ledger, temporal, inTemporal, save })),
      ),
    ...(synthesis ? [(signal: AbortSignal) => synthesis.lead(signal)] : []),
  ];

  return withTemporalFailures(
    {
      ...status,
      ...createAdmissionActivities({ ...services, defaults: config.rollouts }),
      ...createSupersessionActivities({ ...services, save }),
      ...createGitActivities(services),
      ...createVerdictActivities(services),
      ...createRollbackActivities(services),
      ...createNotifyActivities({ notifier }),
      ...apiActivities,
      ...createLeadActivities(duties),
      ...synthesis?.activities,
    },
    log,
  );
}
