import { createAdmissionActivities } from '../activities/admit.js';
import { createVerdictActivities } from '../activities/await-verdict.js';
import { createRollbackActivities } from '../activities/choose-rollback.js';
import { withTemporalFailures } from '../activities/failures.js';
import { createRevisionActivities } from '../activities/find-revision.js';
import { createLeadActivities } from '../activities/lead.js';
import { createRegistryActivities } from '../activities/look-up-images.js';
import { createNotifyActivities } from '../activities/notify.js';
import { createPullRequestActivities } from '../activities/pull-request/index.js';
import { createStatusActivities } from '../activities/record-status.js';
import { createSupersessionActivities } from '../activities/supersede.js';
import { createGitActivities } from '../activities/write-images.js';
import { describeRollout } from '../client/describe.js';
import type { Config } from '../config.js';
import { changePublisher } from '../controllers/publish-changes.js';
import { ledgerReconciler } from '../controllers/reconcile-ledger.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { createPublisher } from '../observer/publisher.js';
import type { Services } from './services.js';

/** Every activity that this worker runs. */
export function createActivities(
  config: Config,
  services: Services,
  apiActivities: object,
  searchable: boolean,
): object {
  const { temporal, metrics, notifier, synthesis, log } = services;
  const status = createStatusActivities({
    ...services,
    searchable,
    notifies: notifier.enabled,
    onSaved: metrics.rolloutSaved,
  });
  const { saveStatus } = status;
  const resultInTemporal = async (id: string): Promise<RolloutResult | undefined> =>
    (await describeRollout(temporal, id))?.result;

  const controllers = [
    changePublisher({ ...services, publisher: createPublisher(services) }),
    ledgerReconciler({ ...services, resultInTemporal, saveStatus }),
    ...(synthesis?.controllers ?? []),
  ];

  return withTemporalFailures(
    {
      ...status,
      ...createAdmissionActivities({ ...services, defaults: config.rollouts }),
      ...createSupersessionActivities({ ...services, saveStatus }),
      ...createGitActivities(services),
      ...createPullRequestActivities(services),
      ...createRegistryActivities(services),
      ...createVerdictActivities(services),
      ...createRollbackActivities(services),
      ...createRevisionActivities(services),
      ...createNotifyActivities({ notifier }),
      ...apiActivities,
      ...createLeadActivities(controllers),
      ...synthesis?.activities,
    },
    log,
  );
}
