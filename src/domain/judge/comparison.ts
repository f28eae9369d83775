// Argo CD could not compare the app: is that this version's fault?
import { SECOND } from '../common/duration.js';
import { type Outcome, outcomeFor } from '../rollout/result.js';
import type { Arrival } from './arrival.js';
import type { Scene } from './scene.js';
import type { Wait } from './types.js';
import { sentence, tidy } from './words.js';

const READ_AGAIN = 10 * SECOND;
const BLOCKING_CONDITIONS = ['ComparisonError', 'InvalidSpecError', 'UnknownError'];
/** A template may say anything in its own error, "connection refused" included. */
const RENDERER = /execution error at|parse error|error converting YAML|don't meet the specifications/i;
const GIT_DOWN =
  /failed to list refs|`git (fetch|ls-remote)|failed to (fetch|initialize repository)|authentication (required|failed)|could not (resolve host|read from remote)|unable to access/i;
const ARGO_DOWN =
  /code = (Unavailable|DeadlineExceeded|Canceled|ResourceExhausted)|failed to (load|get) (live state|cluster)|dial tcp|connection (refused|reset)|no such host|i\/o timeout|deadline exceeded|TLS handshake|timeout after|no space left|too many requests|service unavailable|bad gateway|gateway time-?out/i;

function outageIn(message: string): Wait['code'] {
  if (RENDERER.test(message)) return undefined;
  if (GIT_DOWN.test(message)) return 'git-unreachable';
  return ARGO_DOWN.test(message) ? 'argo-unreachable' : undefined;
}

export function comparisonTrouble(scene: Scene, arrival: Arrival): Outcome | Wait | undefined {
  const { app, expectation, agenda, observation } = scene;
  const condition = app.status?.conditions?.find(({ type }) => BLOCKING_CONDITIONS.includes(type));
  if (!condition) return undefined;
  const message = tidy(condition.message);
  const evidence = [{ resource: `Application/${app.metadata.name}`, message }];
  const outage = outageIn(condition.message);
  if (outage || condition.type !== 'ComparisonError') {
    // A failure is cached too, and only a hard refresh gets past that.
    if (message.includes('(cached)')) agenda.confirmed(`cached ${Math.floor(agenda.now / 30_000)}`, 'hard');
    agenda.wantRefresh(false);
    return { text: `Argo CD to compare the app (${message})`, code: outage, evidence };
  }

  // The error names no revision. After a push, the branch's head is this change or a later one; a watcher must look.
  if (!expectation.change && !arrival.vouched) agenda.every(READ_AGAIN, { kind: 'read-heads' });
  const isOurs = expectation.change
    ? !(observation.parent && arrival.parentBehind) && (arrival.vouched || arrival.standing !== undefined)
    : arrival.vouched;
  // A revision that got as far as the workloads did render: the error is then a later commit's.
  const hasRendered =
    agenda.clocks.reached.applied ?? (scene.missing.length === 0 && scene.carriers.some(({ touched }) => touched));
  // It may be left from before the push, or be a passing fault: only one that outlives a fresh render counts.
  if (isOurs && !hasRendered && agenda.confirmed('render error', 'hard'))
    return outcomeFor('manifest-error', sentence(`The revision does not render: ${message}`), evidence);
  agenda.wantRefresh(false);
  return { text: `the manifests to render (${message})`, code: 'manifest-error', evidence };
}
