// A release as text: its stages, why it ended, and what a person can do next.
import { connect, type Slipway } from '../client.js';
import { approveCommandFor } from '../domain/release/approve-command.js';
import type { Decision, ReleaseResult, StageResult } from '../domain/release/result.js';
import { describeActor } from '../domain/rollout/actor.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { describeSource } from '../domain/rollout/source.js';
import { describeResult, durationOf } from './report.js';
import { oneLine } from './terminal.js';

const STATUS_WIDTH = 'awaiting-approval'.length;

/** No row if there is no text. */
const row = (label: string, text: string | undefined): string[] =>
  text ? [`  ${label.padEnd(10)}${text.replaceAll('\n', `\n${' '.repeat(12)}`)}`] : [];

function describeDecision({ by, verified, reason }: Decision): string {
  return `${by}${verified ? '' : ' (unverified)'}${reason ? `: ${reason}` : ''}`;
}

function stageFacts(stage: StageResult): string {
  const { status, approvals, approvalsNeeded, approveBy, rejection, waitingFor, startedAt, finishedAt } = stage;
  const isAwaited = status === 'awaiting-approval';
  const facts = [
    startedAt && finishedAt && `after ${durationOf(stage)}`,
    waitingFor && `for ${waitingFor}`,
    isAwaited && `${approvals.length} of ${approvalsNeeded} approvals`,
    isAwaited && approveBy && `open until ${approveBy.replace(/:\d\d\.\d+Z$/, 'Z')}`,
    ...approvals.map((approval) => `approved by ${describeDecision(approval)}`),
    rejection && `rejected by ${describeDecision(rejection)}`,
  ];
  return oneLine(facts.filter(Boolean).join(', '));
}

/** One line, whose columns line up with those of the release's other stages. */
export function stageLine({ stages }: ReleaseResult, stage: StageResult): string {
  const nameWidth = Math.max(...stages.map(({ name }) => name.length));
  return `${stage.name.padEnd(nameWidth)}  ${stage.status.padEnd(STATUS_WIDTH)}  ${stageFacts(stage)}`.trimEnd();
}

/** Undefined unless a stage awaits approval. */
export function approveCommand({ id, stages }: ReleaseResult): string | undefined {
  const stage = stages.find(({ status }) => status === 'awaiting-approval');
  return stage && approveCommandFor(id, stage.name);
}

function describeDiffs({ stages }: ReleaseResult): string[] {
  const diffs = stages.flatMap(({ name, diffs = [] }) =>
    diffs.map(({ app, diff }) => `\n${name}, ${app}:\n${diff.trimEnd() || 'Git already holds these images.'}`),
  );
  return diffs.length > 0 ? diffs : ['\nThe diffs are shown only to those who may deploy or release these apps.'];
}

/** `rollouts` are those that explain its end. Each gets its own report, with the evidence. */
export function describeRelease(release: ReleaseResult, rollouts: RolloutResult[] = []): string {
  const { service, status, reason } = release;
  if (reason && status === 'refused' && rollouts.length === 0) return `refused (${reason.code}): ${reason.message}`;
  const code = reason && reason.code !== status ? ` (${reason.code})` : '';
  return [
    `${status}${code}: release of ${service} after ${durationOf(release)}`,
    ...(reason ? [reason.message.replace(/^/gm, '  ')] : []),
    ...row('stages', release.stages.map((stage) => stageLine(release, stage)).join('\n')),
    ...row('next', approveCommand(release)),
    ...row('images', release.images.join('\n')),
    ...row('source', release.source && describeSource(release.source)),
    ...row('hotfix', release.breakGlass),
    ...release.warnings.flatMap((warning) => row('warning', warning)),
    ...row('author', describeActor(release)),
    ...row('cancel by', release.cancelledBy),
    ...row('because', release.cancelReason),
    ...row('id', release.id),
    ...rollouts.map((rollout) => `\n${rollout.kind === 'restore' ? 'Rollback: ' : ''}${describeResult(rollout)}`),
    ...(status === 'planned' ? describeDiffs(release) : []),
  ].join('\n');
}

/** `describeRelease`, with the failed stage's rollouts and rollbacks. One that cannot be read is left out. */
export async function explainRelease(slipway: Pick<Slipway, 'status'>, release: ReleaseResult): Promise<string> {
  const { rollouts = [], rollbacks = [] } = release.stages.find(({ status }) => status === 'failed') ?? {};
  const read = await Promise.allSettled([...rollouts, ...rollbacks].map((id) => slipway.status(id)));
  const results = read.flatMap((each) => (each.status === 'fulfilled' ? [each.value] : []));
  return describeRelease(
    release,
    results.filter(({ id, status }) => status !== 'deployed' || rollbacks.includes(id)),
  );
}

/** `explainRelease`, through a client with these settings. */
export async function explainReleaseWith(env: NodeJS.ProcessEnv, release: ReleaseResult): Promise<string> {
  const slipway = connect(env);
  return explainRelease(slipway, release).finally(() => slipway.close());
}
