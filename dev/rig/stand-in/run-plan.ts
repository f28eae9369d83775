// How one run of a container goes, from its spec and its program. Times are seconds from its start.
import type { V1Container, V1Probe } from '@kubernetes/client-node';
import { type Program, programOf } from '../programs.js';

export type RunEnd = { after: number } & (
  | { kind: 'exit'; exitCode: number; reason: string }
  | { kind: 'probe-kill'; probe: 'Startup' | 'Liveness' }
  | { kind: 'eviction'; limit: string }
);

export interface RunPlan {
  /** Zero means that it is ready in the first status that shows it running. */
  readyAfter: number;
  end?: RunEnd;
}

/** The least that a start, a probe or an exit takes. */
const MOMENT = 0.2;

function givesUpAfter({ initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 }: V1Probe): number {
  return initialDelaySeconds + periodSeconds * failureThreshold;
}

function probeKill({ startupProbe, livenessProbe }: V1Container, program: Program): RunEnd | undefined {
  const probe = startupProbe ?? livenessProbe;
  if (!probe) return undefined;
  const startsTooSlowly = startupProbe && program.readyAfter > givesUpAfter(startupProbe);
  if (program.isLive && !startsTooSlowly) return undefined;
  const kill = { kind: 'probe-kill', probe: startupProbe ? 'Startup' : 'Liveness' } as const;
  // A real kubelet would wait for the probe and then for the grace period. The quick tests cannot.
  if (program.ignoresSigterm) return { ...kill, after: 0 };
  return { ...kill, after: givesUpAfter(probe) };
}

export function planRun(container: V1Container, { isJob, isFirst }: { isJob: boolean; isFirst: boolean }): RunPlan {
  const program = programOf(container.image ?? '');
  const limit = container.resources?.limits?.['ephemeral-storage'];

  // Of two ends at the same time, the first in this list happens.
  const ends: (RunEnd | undefined)[] = [
    program.leaksMemory ? { kind: 'exit', after: 0, exitCode: 137, reason: 'OOMKilled' } : undefined,
    { kind: 'exit', after: isFirst ? program.crashAfter : program.crashAgainAfter, exitCode: 1, reason: 'Error' },
    isJob ? { kind: 'exit', after: program.readyAfter, exitCode: 0, reason: 'Completed' } : undefined,
    probeKill(container, program),
    limit ? { kind: 'eviction', after: program.fillDiskAfter, limit } : undefined,
  ];
  const [end] = ends
    .filter((candidate) => candidate !== undefined)
    .filter(({ after }) => after < Infinity)
    .sort((one, other) => one.after - other.after);

  const isProbed = Boolean(container.readinessProbe ?? container.startupProbe);
  return {
    readyAfter: isProbed ? Math.max(MOMENT, program.readyAfter) : 0,
    end: end && { ...end, after: Math.max(MOMENT, end.after) },
  };
}
