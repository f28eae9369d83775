import { proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { SynthesisActivities } from '../../activities/synthesis/synthesize.js';
import { HOUR } from '../../domain/common/duration.js';
import { queuedResult } from '../../domain/rollout/queued.js';
import { DEFAULT_TIMEOUT } from '../../domain/rollout/request.js';
import type { RolloutResult } from '../../domain/rollout/result.js';
import { localThenRemote } from '../rollout/activities.js';
import type { Admission } from '../rollout/change.js';
import type { Run } from '../rollout/run.js';
import { executeRunbook } from '../rollout/runbook.js';
import { manifestChange, type SynthesisInput } from './manifest-change.js';

const { concludeSynthesis } = proxyActivities<SynthesisActivities>({
  startToCloseTimeout: '10s',
  // After that, `synthesisRepairer` reads the outcome from this workflow's memo.
  scheduleToCloseTimeout: HOUR,
  retry: { maximumInterval: '5s' },
});

/** Renders one Composition, and takes the output through the same `runbook` as any rollout. The scheduler dispatches it. */
export async function synthesis(input: SynthesisInput): Promise<RolloutResult> {
  const { workflowId, startTime } = workflowInfo();
  const queued = queuedResult(workflowId, { app: input.app, author: `Composition ${input.composition}` }, startTime);
  return executeRunbook({
    queued: { ...queued, kind: 'synthesis' },
    admit: (run) => admitSynthesis(run, input),
    afterFinish: (outcome) => concludeSynthesis(input, outcome).catch(() => undefined),
  });
}

async function admitSynthesis(run: Run, input: SynthesisInput): Promise<Admission> {
  const takenAt = Date.now();
  await run.status.enterPhase('admitting');
  const options = await localThenRemote(takenAt + DEFAULT_TIMEOUT).admitSynthesis(input, input.app);
  return { kind: 'admitted', change: manifestChange(run, input), options, deadline: takenAt + options.timeout };
}
