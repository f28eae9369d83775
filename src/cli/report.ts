// A result as a short report that a developer can act on.
import { formatDuration } from '../domain/common/duration.js';
import { plural } from '../domain/common/text.js';
import { describeActor } from '../domain/rollout/actor.js';
import type { Evidence, PullRequestInfo, ReasonCode, RollbackResult, RolloutResult } from '../domain/rollout/result.js';
import { describePhase, describePullRequest, isOpenedBySlipway, pullRequestLink } from '../domain/rollout/review.js';
import { describeSource } from '../domain/rollout/source.js';
import { describeUndoing } from '../domain/rollout/undone.js';

/** For the codes whose message says what happened, but not what to do. */
const ADVICE: Partial<Record<ReasonCode, string>> = {
  'crash-loop':
    'Read the logs of the crashed run: kubectl logs --previous POD. With slipway/show-logs they appear here.',
  'oom-killed': "Raise the container's memory limit, or find what this version allocates.",
  'probe-failed': "Check the liveness probe's path and port, and allow for a slow start with a startupProbe.",
  'image-pull': 'Check that this tag was pushed, and that the pull secret covers the registry.',
  'config-error': 'Create the ConfigMap, Secret or key that the pod refers to, or correct the reference.',
  'sync-failed': 'Fix the hook or resource named above, then deploy again.',
  'manifest-error': 'Render the app at this commit (helm template, kustomize build) to see the same error.',
  'not-applied': 'Check that the templates use the value that was written, or name the place with slipway/write-to.',
};

const indent = (text: string, prefix: string): string => text.replace(/^/gm, prefix);

/** No row if there is no text. */
const row = (label: string, text: string | undefined): string[] =>
  text ? [`  ${label.padEnd(10)}${indent(text, ' '.repeat(12)).trimStart()}`] : [];

function describeEvidence({
  resource,
  pod,
  container,
  restarts,
  exitCode,
  stage,
  message,
  logs = [],
}: Evidence): string {
  const facts = [
    pod ? `pod ${pod}` : resource,
    container && `container ${container}`,
    restarts && plural(restarts, 'restart'),
    exitCode !== undefined && `exit code ${exitCode}`,
    stage,
  ];
  return [facts.filter(Boolean).join(', '), message, ...logs.map((line) => `| ${line}`)].filter(Boolean).join('\n');
}

function pullRequestLines(pullRequest: PullRequestInfo | undefined): string | undefined {
  if (!pullRequest) return undefined;
  const name = isOpenedBySlipway(pullRequest) ? `pull request ${describePullRequest(pullRequest)}` : pullRequest.branch;
  return [name, pullRequestLink(pullRequest)].filter(Boolean).join('\n');
}

function describeRollback({ status, images = [], commit, reason, pullRequest }: RollbackResult): string {
  const what = [
    status === 'deployed' ? 'restored and verified' : `NOT restored (${reason?.code ?? status})`,
    images.join(', '),
    commit && `in ${commit.slice(0, 10)}`,
  ];
  return [what.filter(Boolean).join(' '), reason?.message, pullRequestLines(pullRequest)].filter(Boolean).join('\n');
}

function describeDiff(diff: string | undefined): string {
  if (diff === undefined) return 'The diff is shown only to those who may deploy this app.';
  return diff.trimEnd() || 'Git already holds these images: there is nothing to commit.';
}

export function durationOf({ startedAt = '', finishedAt }: { startedAt?: string; finishedAt?: string }): string {
  return formatDuration((finishedAt ? Date.parse(finishedAt) : Date.now()) - Date.parse(startedAt));
}

export function describeResult(result: RolloutResult): string {
  const { app, status, reason, images, previousImages, pullRequest, rollback, release } = result;
  if (reason && status === 'refused') return `refused (${reason.code}): ${reason.message}`;
  const state = status === 'running' ? describePhase(result) : reason?.code;
  const hasLogs = reason?.evidence?.some(({ logs }) => logs?.length);
  return [
    `${status}${state && state !== status ? ` (${state})` : ''}: ${app} after ${durationOf(result)}`,
    ...(reason ? [indent(reason.message, '  ')] : []),
    ...(reason?.evidence ?? []).flatMap((evidence) => row('evidence', describeEvidence(evidence))),
    ...row('next', reason && !(hasLogs && reason.code === 'crash-loop') ? ADVICE[reason.code] : undefined),
    ...row('undone', result.undoneBy && describeUndoing(result.undoneBy)),
    ...row('waiting', result.waitingFor && `for ${result.waitingFor}`),
    ...row('images', images.join('\n')),
    ...row('before', previousImages.filter((image) => !images.includes(image)).join('\n')),
    ...(result.workloads ?? []).flatMap(({ resource, images }) => row('workload', `${resource}: ${images.join(', ')}`)),
    ...row(
      'unchecked',
      status === 'planned' && result.whyNotRendered ? `not rendered: ${result.whyNotRendered}` : undefined,
    ),
    ...row('commit', result.commit),
    ...row('revision', result.revision),
    ...row('source', result.source && describeSource(result.source)),
    ...row('blocked', result.blocked?.join('\n')),
    ...row(isOpenedBySlipway(pullRequest) ? 'review' : 'branch', pullRequestLines(pullRequest)),
    ...row('rollback', rollback ? describeRollback(rollback) : pullRequestLines(result.rollbackPullRequest)),
    ...row('release', release && `${release.id}, stage ${release.stage}`),
    ...result.warnings.flatMap((warning) => row('warning', warning)),
    ...row('author', describeActor(result)),
    ...row('because', result.rollbackReason),
    ...row('cancel by', [result.cancelledBy, result.cancelReason].filter(Boolean).join(': ')),
    ...row('id', result.id),
    ...(status === 'planned' ? ['', describeDiff(result.diff)] : []),
  ].join('\n');
}
