// Telling an outage from a fault of the version, by the words of Argo CD, Helm, git and the API server.
import type { OperationState } from '../common/application.js';
import type { AbortedCode } from '../rollout/result.js';
import { failedResources } from './operation.js';

/** A template may say anything in its own error, "connection refused" included. */
const TEMPLATE_ERROR = /execution error at|parse error|error converting YAML|don't meet the specifications/i;
const CHART_REGISTRY_OUTAGE =
  /(`helm (pull|dependency|repo|registry)|chart repository|helm chart|failed to get index|oci:\/\/)[^]*(\b(429|50[0-4]) [A-Z]|status(code| code)?:? (429|50[0-4])\b|toomanyrequests|\bEOF\b)/i;
/** All that `helm dependency build` says when it could not fetch a repository's index. */
const CHART_INDEX_OUTAGE = /no cached repo(sitory)? (for|found)|Unable to get an update from/;
const GIT_OUTAGE =
  /failed to list refs|`git (fetch|ls-remote)|failed to (fetch (default|origin)|initialize repository)|authentication (required|failed)|could not (resolve host|read from remote)|unable to access/i;
const ARGO_OUTAGE =
  /code = (Unavailable|DeadlineExceeded|Canceled|ResourceExhausted)|failed to (load|get) (live state|cluster)|dial tcp|connection (refused|reset)|no such host|i\/o timeout|deadline exceeded|TLS handshake|timeout after|no space left|too many requests|service unavailable|bad gateway|gateway time-?out|etcdserver: |server is currently unable/i;

/** The API server could not reach an admission webhook. One that answers "no" has "denied the request". */
export const isAdmissionOutage = (message: string): boolean =>
  /failed calling (admission )?webhook|conversion webhook .* failed/.test(message);

export function outageIn(message: string): AbortedCode | undefined {
  if (TEMPLATE_ERROR.test(message) || message.includes('denied the request')) return undefined;
  const isChartOutage = CHART_REGISTRY_OUTAGE.test(message) || CHART_INDEX_OUTAGE.test(message);
  if (isChartOutage || isAdmissionOutage(message)) return 'argo-unreachable';
  if (GIT_OUTAGE.test(message)) return 'git-unreachable';
  return ARGO_OUTAGE.test(message) ? 'argo-unreachable' : undefined;
}

/** Set if nothing but an outage made the sync fail. A hook that ran and failed may say anything of its own connections. */
export function outageOfSync(operation: OperationState): AbortedCode | undefined {
  const failed = failedResources(operation);
  if (failed.length === 0) return outageIn(operation.message ?? '');
  const codes = failed.map(({ status, message = '' }) => (status === 'SyncFailed' ? outageIn(message) : undefined));
  return codes.includes(undefined) ? undefined : codes[0];
}
