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
import { createReleaseActivities } from '../activities/release/index.js';
import { createSupersessionActivities } from '../activities/supersede.js';
import { withWorkingTime } from '../activities/working-time.js';
import { createGitActivities } from '../activities/write-images.js';
import { describeRollout } from '../client/describe.js';
import type { Config } from '../config.js';
import { actionAnnouncer } from '../controllers/announce-actions.js';
import { ledgerPruner } from '../controllers/prune-ledger.js';
import { changePublisher } from '../controllers/publish-changes.js';
import { ledgerReconciler } from '../controllers/reconcile-ledger.js';
import { releaseRepairer } from '../controllers/repair-releases.js';
import { releaseWaker } from '../controllers/wake-releases.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { versionsRolledBackBy } from '../domain/rollout/rollback.js';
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
  const reporting = { ...services, searchable, notifies: notifier.enabled };
  const wakeReleases = releaseWaker(services);
  const status = createStatusActivities({
    ...reporting,
    onSaved(result) {
      metrics.rolloutSaved(result);
      if (versionsRolledBackBy(result).length > 0 || result.blocked?.length) wakeReleases();
    },
  });
  const { saveStatus } = status;
  const resultInTemporal = async (id: string): Promise<RolloutResult | undefined> =>
    (await describeRollout(temporal, id))?.result;

  const controllers = [
    changePublisher({ ...services, publisher: createPublisher(services) }),
    ledgerReconciler({ ...services, resultInTemporal, saveStatus }),
    releaseRepairer(services),
    actionAnnouncer(services),
    ledgerPruner({ ...services, retention: config.retention }),
    ...(synthesis?.controllers ?? []),
  ];

  return withTemporalFailures(
    withWorkingTime(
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
        ...createReleaseActivities({ ...reporting, defaults: config.rollouts, wakeReleases }),
        ...createNotifyActivities({ notifier }),
        ...apiActivities,
        ...createLeadActivities(controllers),
        ...synthesis?.activities,
      },
      services.ledger,
    ),
    log,
  );
}
