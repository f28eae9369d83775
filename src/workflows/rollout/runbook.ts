import type { Admission, Ending } from './change.js';
import { needsRollback, rollBack } from './rollback.js';
import type { Run } from './run.js';
import { recordBaseline, verify } from './verify.js';

/** The steps of every rollout, whatever it changes. `executeRunbook` turns an error or an interruption into an outcome. */
export async function runbook(run: Run, admit: (run: Run) => Promise<Admission>): Promise<Ending> {
  const admission = await admit(run);
  if (admission.kind !== 'admitted') return admission;
  const { change, options, deadline } = admission;

  const baseline = await recordBaseline(run, deadline);
  const written = await change.write(deadline);
  if (written.kind === 'ended') return written;

  const outcome = await verify(run, { written, baseline, options, deadline });
  if (needsRollback(run, options, outcome)) await rollBack(run, { change, written, options, outcome });
  return { kind: 'ended', outcome };
}
