// What `release` and `status --follow` do once they know their release.
import { setMaxListeners } from 'node:events';
import { retry } from '../async.js';
import type { Slipway, StartReleaseRequest } from '../client.js';
import { SECOND } from '../domain/common/duration.js';
import { Outage } from '../domain/common/errors.js';
import { type Standing, standingIn } from '../domain/release/attach.js';
import { queuedRelease } from '../domain/release/queued.js';
import { parseReleaseRequest } from '../domain/release/request.js';
import {
  RELEASE_EXIT_CODES,
  releaseOutcomeFor,
  type ReleaseResult,
  type StageResult,
} from '../domain/release/result.js';
import { EXIT_CODES } from '../domain/rollout/result.js';
import { defaultAuthor } from './author.js';
import { type FollowFlags, newId, temporalUiLink } from './follow.js';
import { Interrupts } from './interrupts.js';
import { activeRollouts, ReleaseProgress } from './release-progress.js';
import { explainRelease } from './release-report.js';
import { print, printJson, printToStderr } from './terminal.js';
import { checkUntil, passedStage, whyNeverPasses } from './until.js';

export interface ReleaseFollowFlags extends FollowFlags {
  until?: string;
}

/** `--detach` waits this long for the admission, so that a refusal is not reported as a start. */
const ADMISSION_TIMEOUT_MS = 5 * SECOND;

/** Returns the exit code. */
export async function printRelease(slipway: Slipway, release: ReleaseResult, { json }: FollowFlags): Promise<number> {
  if (json) printJson(release);
  else print(await explainRelease(slipway, release));
  return RELEASE_EXIT_CODES[release.status];
}

/** An outage ends a command as `aborted`, with a result like any other. Its stages are as they were last seen. */
function abortedRelease(error: unknown, last: ReleaseResult): ReleaseResult {
  if (!(error instanceof Outage)) throw error;
  const warning = `The release may be running all the same: "slipway status ${last.id}" shows it.`;
  return { ...last, ...releaseOutcomeFor(error.code, error.message), warnings: [...last.warnings, warning] };
}

/** Returns the function that, given the release at each change, shows its running rollouts until `signal` fires. */
function rolloutWatcher(
  slipway: Slipway,
  progress: ReleaseProgress,
  signal: AbortSignal,
): (release: ReleaseResult) => void {
  const watched = new Set<string>();
  async function watch(id: string): Promise<void> {
    const onProgress = progress.showRollout.bind(progress);
    onProgress(await slipway.follow(id, { signal, onProgress }));
  }
  return ({ stages }) => {
    for (const id of stages.flatMap(activeRollouts)) {
      if (watched.has(id)) continue;
      watched.add(id);
      // The release alone decides the outcome, so no failure to read a rollout may end the command.
      retry(() => watch(id), { minTimeout: 200, maxTimeout: 10 * SECOND, signal }).catch(() => undefined);
    }
  };
}

interface Followed {
  release: ReleaseResult;
  interrupts?: Interrupts;
  /** Whether it was seen on its way through the stages. If not, it may have passed them long ago. */
  wasUnderWay?: boolean;
}

const isDecided = (release: ReleaseResult, until?: string): boolean =>
  release.status !== 'running' ||
  passedStage(release, until) !== undefined ||
  (until !== undefined && whyNeverPasses(release, until) !== undefined);

async function followUntilDecided(
  slipway: Slipway,
  started: ReleaseResult,
  flags: ReleaseFollowFlags,
): Promise<Followed> {
  if (isDecided(started, flags.until)) return { release: started };
  const { id } = started;
  const progress = new ReleaseProgress();
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const cancel = (): Promise<unknown> => slipway.cancelRelease(id, { author: flags.author ?? defaultAuthor() });
  const interrupts = new Interrupts(stop, progress, flags.cancelOnInterrupt ? cancel : undefined);
  const watchRollouts = rolloutWatcher(slipway, progress, stop.signal);
  let last = started;
  let wasUnderWay = false;
  function onProgress(release: ReleaseResult): void {
    last = release;
    wasUnderWay ||= release.stages.length > 0 && !isDecided(release, flags.until);
    progress.show(release);
    if (isDecided(release, flags.until) && !interrupts.cancelling) stop.abort();
    else watchRollouts(release);
  }

  progress.printLine(`Release ${id}${temporalUiLink(id)}`);
  try {
    const release = await slipway
      .followRelease(id, { signal: stop.signal, onProgress })
      .catch((error: unknown) => abortedRelease(error, last));
    return { release, interrupts, wasUnderWay };
  } finally {
    stop.abort();
    progress.end();
    await interrupts.cancelling;
  }
}

/** For a stage that may have passed long ago. Returns 0 only once a worker has found that it still has the version. */
async function printStanding(
  slipway: Slipway,
  release: ReleaseResult,
  stage: StageResult,
  flags: FollowFlags,
): Promise<number> {
  let standing: Standing;
  try {
    standing = standingIn(release, stage, await slipway.releaseRollouts(release.id, { stage: stage.name }));
  } catch (error) {
    return printRelease(slipway, abortedRelease(error, release), flags);
  }
  const code = await printRelease(slipway, standing.release, flags);
  return standing.kind === 'stands' ? 0 : code;
}

/** Follows a release to its end, or until the stage `until` has passed, and returns the exit code. */
export async function followRelease(
  slipway: Slipway,
  started: ReleaseResult,
  flags: ReleaseFollowFlags,
): Promise<number> {
  const { until } = flags;
  const { release, interrupts, wasUnderWay } = await followUntilDecided(slipway, started, flags);
  const passed = passedStage(release, until);
  if (passed && !interrupts?.cancelling) {
    if (!wasUnderWay) return printStanding(slipway, release, passed, flags);
    await printRelease(slipway, release, flags);
    return 0;
  }
  const code = await printRelease(slipway, release, flags);
  const problem = until !== undefined && code === 0 ? whyNeverPasses(release, until) : undefined;
  if (problem) {
    printToStderr(`slipway: ${problem}`);
    return EXIT_CODES.usage;
  }
  return release.status === 'running' && interrupts ? interrupts.reportStopped(release.id) : code;
}

async function waitForAdmission(slipway: Slipway, started: ReleaseResult): Promise<ReleaseResult> {
  const admitted = new AbortController();
  const timer = setTimeout(() => admitted.abort(), ADMISSION_TIMEOUT_MS);
  const onProgress = ({ stages }: ReleaseResult): void => {
    if (stages.some(({ status }) => status !== 'pending')) admitted.abort();
  };
  const release = await slipway.followRelease(started.id, { signal: admitted.signal, onProgress }).catch(() => started);
  clearTimeout(timer);
  if (release.version === 0)
    printToStderr('No worker has admitted the release yet. Unless one runs within 60s, it ends as no-worker.');
  return release;
}

export async function startAndFollowRelease(
  slipway: Slipway,
  { id: givenId, ...request }: StartReleaseRequest,
  flags: ReleaseFollowFlags,
): Promise<number> {
  const parsed = parseReleaseRequest(request);
  const id = givenId ?? newId(parsed.service);
  if (flags.until !== undefined) await checkUntil(slipway, { ...parsed, id: givenId }, flags.until);
  const started = await slipway
    .startRelease({ id, ...request })
    .catch((error: unknown) => abortedRelease(error, queuedRelease(id, parsed, new Date())));
  if (!flags.detach || started.status !== 'running') return followRelease(slipway, started, flags);
  return printRelease(slipway, await waitForAdmission(slipway, started), flags);
}
