import type { Expectation } from '../domain/judge/expectation.js';
import type { RolloutOptions } from '../domain/rollout/admission.js';
import type { Outcome, RollbackResult } from '../domain/rollout/result.js';
import type { Interruptions } from './interruptions.js';
import { promptly } from './steps.js';
import type { Tracker } from './tracker.js';
import { verify } from './verify.js';

/** What git holds once the change is undone, or why it was not. */
export type Restored =
  (Required<Pick<Expectation, 'images' | 'change'>> & Pick<Expectation, 'file'>) | (Outcome & { images?: string[] });

interface Run {
  tracker: Tracker;
  interruptions: Interruptions;
  terms: RolloutOptions;
}

/** After a failure or a cancel that asks for it. It is verified like any rollout, with a timeout of its own and no soak. */
export async function rollBackIfAsked(
  { tracker, interruptions, terms }: Run,
  { status, reason }: Outcome,
  restore: (deadline: number) => Promise<Restored>,
): Promise<void> {
  const { app, commit, kind } = tracker.result;
  const regretted = status === 'cancelled' && interruptions.wantsRollback && commit && kind !== 'branch';
  if (!regretted && !(status === 'failed' && terms.settings.rollback)) return;

  const deadline = Date.now() + terms.timeout;
  const done: Pick<RollbackResult, 'images' | 'commit'> = {};
  const outcome = await interruptions.duringRollback(async () => {
    await tracker.enter('rolling-back', { reason });
    // Only this write lifts the mark that a cancel has set, so it must not be one that may be skipped.
    await promptly(deadline, (steps) => steps.saveStatus(tracker.result));
    const baseline = await promptly(deadline, (steps) => steps.recordBaseline(app));
    const restored = await restore(deadline);
    done.images = restored.images;
    if ('status' in restored) return restored;
    if (restored.change.committed) done.commit = restored.change.commit;
    return verify(tracker, { ...terms, ...restored, deadline, settings: { ...terms.settings, soak: 0 } }, baseline);
  });
  tracker.note({ rollback: { ...outcome, ...done } });
}
