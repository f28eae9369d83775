import { CancellationScope } from '@temporalio/workflow';
import type { RolloutResult } from '../../../src/domain/rollout/result.js';
import { announce } from '../../../src/workflows/notify.js';

export { notify } from '../../../src/workflows/notify.js';

/** Announces from a cancelled scope, and twice, which makes the second start fail. */
export async function announcer(result: RolloutResult): Promise<string> {
  await CancellationScope.cancellable(async () => {
    CancellationScope.current().cancel();
    await announce('finished', result);
    await announce('finished', result);
  });
  return 'carried on';
}
