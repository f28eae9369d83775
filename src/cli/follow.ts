// What `deploy`, `rollback` and `status --follow` do once they know their rollout.
import type { Slipway, StartRequest } from '../client.js';
import { bareName } from '../domain/common/app-id.js';
import { Outage } from '../domain/common/errors.js';
import { queuedResult } from '../domain/rollout/queued.js';
import { parseRequest } from '../domain/rollout/request.js';
import { EXIT_CODES, finished, outcomeFor, type RolloutResult } from '../domain/rollout/result.js';
import { defaultAuthor } from './author.js';
import { Interrupts } from './interrupts.js';
import { Progress } from './progress.js';
import { describeResult } from './report.js';
import { printAnswer, printToStderr } from './terminal.js';

export interface FollowFlags {
  json?: boolean;
  author?: string;
  detach?: boolean;
  cancelOnInterrupt?: boolean;
}

/** `--detach` waits this long for the admission, so that a refusal is not reported as a start. */
const ADMISSION_TIMEOUT_MS = 2000;

/** Returns the exit code. */
export function printResult(result: RolloutResult, { json }: FollowFlags): number {
  printAnswer(result, json, describeResult);
  return EXIT_CODES[result.status];
}

export function temporalUiLink(id: string): string {
  const { TEMPORAL_UI_URL: url, TEMPORAL_NAMESPACE: namespace = 'default' } = process.env;
  return url ? ` (${url.replace(/\/+$/, '')}/namespaces/${encodeURIComponent(namespace)}/workflows/${id})` : '';
}

/** An outage ends a command as `aborted`, with a result like any other. */
function abortedResult(error: unknown, last: RolloutResult): RolloutResult {
  if (!(error instanceof Outage)) throw error;
  return finished(last, outcomeFor(error.code, error.message), Date.now());
}

async function waitForAdmission(slipway: Slipway, started: RolloutResult): Promise<RolloutResult> {
  const admitted = new AbortController();
  const timer = setTimeout(() => admitted.abort(), ADMISSION_TIMEOUT_MS);
  const onProgress = ({ phase }: RolloutResult): void => {
    if (phase !== 'queued' && phase !== 'admitting') admitted.abort();
  };
  const result = await slipway.follow(started.id, { signal: admitted.signal, onProgress }).catch(() => started);
  clearTimeout(timer);
  if (result.phase === 'queued')
    printToStderr('No worker has taken the rollout yet. Unless one runs within 60s, it ends as no-worker.');
  return result;
}

/** Follows a rollout to its end and returns the exit code. */
export async function follow(slipway: Slipway, started: RolloutResult, flags: FollowFlags): Promise<number> {
  if (started.status !== 'running') return printResult(started, flags);
  const { id } = started;
  const progress = new Progress();
  const stop = new AbortController();
  let last = started;
  const cancel = (): Promise<unknown> => slipway.cancel(id, { author: flags.author ?? defaultAuthor() });
  const interrupts = new Interrupts(stop, progress, flags.cancelOnInterrupt ? cancel : undefined);

  progress.printLine(`Rollout ${id}${temporalUiLink(id)}`);
  const result = await slipway
    .follow(id, { signal: stop.signal, onProgress: (seen) => progress.show((last = seen)) })
    .catch((error: unknown) => abortedResult(error, last))
    .finally(() => progress.end());
  await interrupts.cancelling;
  const code = printResult(result, flags);
  return result.status === 'running' ? interrupts.reportStopped(id) : code;
}

/** The id names the app or service, since the Temporal UI's list shows little else. A dot breaks up a reserved prefix. */
export function newId(app: string): string {
  const name = bareName(app).replace(/^(slipway|synthesis)-/, '$1.');
  // Node seeds `Math.random` from the system in each process, and loading node:crypto would slow every deploy's start.
  const suffix = Math.floor(Math.random() * 2 ** 48).toString(16);
  return `${name.slice(0, 60)}.${suffix.padStart(12, '0')}`;
}

export async function startAndFollow(
  slipway: Slipway,
  { id: givenId, ...request }: StartRequest,
  flags: FollowFlags,
): Promise<number> {
  const parsed = parseRequest(request);
  const id = givenId ?? newId(parsed.app);
  const queued = queuedResult(id, parsed, new Date());
  queued.warnings.push(`If the request got through and only its answer was lost, "slipway status ${id}" shows it.`);
  const started = await slipway.start({ id, ...request }).catch((error: unknown) => abortedResult(error, queued));
  if (!flags.detach || started.status !== 'running') return follow(slipway, started, flags);
  return printResult(await waitForAdmission(slipway, started), flags);
}
