// What `deploy`, `rollback` and `status --follow` do once they know their rollout.
import { randomBytes } from 'node:crypto';
import { constants } from 'node:os';
import type { Slipway, StartRequest } from '../client.js';
import { Outage } from '../domain/common/errors.js';
import { queuedResult } from '../domain/rollout/queued.js';
import { parseRequest } from '../domain/rollout/request.js';
import { EXIT_CODES, finished, outcomeFor, type RolloutResult } from '../domain/rollout/result.js';
import { Progress } from './progress.js';
import { describeResult } from './report.js';
import { printAnswer, printAside } from './terminal.js';

export interface Following {
  json?: boolean;
  detach?: boolean;
  cancelOnInterrupt?: boolean;
}

/** `--detach` waits this long for the admission, so that a refusal is not reported as a start. */
const ADMISSION_WAIT = 2000;

export function conclude(result: RolloutResult, { json }: Following): number {
  printAnswer(result, json, describeResult);
  return EXIT_CODES[result.status];
}

function uiLink(id: string): string {
  const { TEMPORAL_UI_URL: url, TEMPORAL_NAMESPACE: namespace = 'default' } = process.env;
  return url ? ` (${url.replace(/\/+$/, '')}/namespaces/${encodeURIComponent(namespace)}/workflows/${id})` : '';
}

/** An outage ends a command as `aborted`, with a result like any other. */
function abortedBy(error: unknown, last: RolloutResult): RolloutResult {
  if (!(error instanceof Outage)) throw error;
  return finished(last, outcomeFor(error.code, error.message), Date.now());
}

async function untilAdmitted(slipway: Slipway, started: RolloutResult): Promise<RolloutResult> {
  const admitted = new AbortController();
  const timer = setTimeout(() => admitted.abort(), ADMISSION_WAIT);
  const onProgress = ({ phase }: RolloutResult): void => {
    if (phase !== 'queued' && phase !== 'admitting') admitted.abort();
  };
  const result = await slipway.follow(started.id, { signal: admitted.signal, onProgress }).catch(() => started);
  clearTimeout(timer);
  if (result.phase === 'queued')
    printAside('No worker has taken the rollout yet. Unless one does within 60s, it ends as no-worker.');
  return result;
}

/** Follows to the verdict and returns the exit code. An interrupt is never exit 0: nothing was verified. */
export async function follow(slipway: Slipway, started: RolloutResult, options: Following): Promise<number> {
  if (started.status !== 'running') return conclude(started, options);
  const { id } = started;
  const progress = new Progress();
  const stop = new AbortController();
  let last = started;
  let interrupt: NodeJS.Signals | undefined;
  let cancelling: Promise<unknown> | undefined;
  function onInterrupt(signal: NodeJS.Signals): void {
    const cancels = options.cancelOnInterrupt && !interrupt;
    interrupt = signal;
    if (!cancels) return stop.abort();
    progress.say('Cancelling. Interrupt again to stop waiting for that.');
    cancelling = slipway.cancel(id).catch(() => stop.abort());
  }
  process.on('SIGINT', onInterrupt).on('SIGTERM', onInterrupt);

  progress.say(`Rollout ${id}${uiLink(id)}`);
  const result = await slipway
    .follow(id, { signal: stop.signal, onProgress: (seen) => progress.show((last = seen)) })
    .catch((error: unknown) => abortedBy(error, last))
    .finally(() => progress.end());
  // A second interrupt may come right after the first, as under npx.
  await cancelling;
  const code = conclude(result, options);
  if (result.status !== 'running') return code;
  printAside(`Stopped following: go on with "slipway status ${id} --follow", or stop it with "slipway cancel ${id}".`);
  return interrupt ? 128 + constants.signals[interrupt] : EXIT_CODES.aborted;
}

/** It names the app, since the Temporal UI's list shows little else. The dot keeps it clear of the reserved prefixes. */
function newId(app: string): string {
  const name = app.replace(/^.*\//, '').replace(/^(slipway|synthesis)-/, '$1.');
  return `${name.slice(0, 60)}.${randomBytes(6).toString('hex')}`;
}

export async function startAndFollow(
  slipway: Slipway,
  { id: given, ...request }: StartRequest,
  options: Following,
): Promise<number> {
  const checked = parseRequest(request);
  const id = given ?? newId(checked.app);
  const queued = queuedResult(id, checked, new Date());
  queued.warnings.push(`If the request got through and only its answer was lost, "slipway status ${id}" shows it.`);
  const started = await slipway.start({ id, ...request }).catch((error: unknown) => abortedBy(error, queued));
  if (!options.detach || started.status !== 'running') return follow(slipway, started, options);
  return conclude(await untilAdmitted(slipway, started), options);
}
