import { CancellationScope } from '@temporalio/workflow';
import type { RolloutResult } from '../../../src/domain/rollout/result.js';
import { startNotification } from '../../../src/workflows/system/notify.js';

export { notify } from '../../../src/workflows/system/notify.js';

/** Announces from a cancelled scope, and twice, which makes the second start fail. */
export async function announcer(result: RolloutResult): Promise<string> {
  await CancellationScope.cancellable(async () => {
    CancellationScope.current().cancel();
    await startNotification('finished', result);
    await startNotification('finished', result);
  });
  return 'carried on';
}
