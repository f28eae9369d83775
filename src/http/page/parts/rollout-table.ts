import type { Caller } from '../../../auth/caller.js';
import type { RolloutResult } from '../../../domain/rollout/result.js';
import { awaitedPullRequest } from '../../../domain/rollout/review.js';
import { cancelButton } from '../actions/rollouts.js';
import {
  appName,
  code,
  type Columns,
  elapsed,
  link,
  pullRequestSummary,
  requester,
  shortImages,
  small,
  statusBadge,
  table,
  timestamp,
} from '../components.js';
import { type Content, html, type Html } from '../html.js';

const KIND_NOTES: Partial<Record<RolloutResult['kind'], string>> = {
  watch: 'only watches',
  branch: 'pull request',
  restore: 'rollback',
  plan: 'dry run',
  synthesis: 'synthesis',
  verify: 'verifies a commit',
};

export function describeRollback({ rollback }: RolloutResult): string | undefined {
  return rollback && (rollback.status === 'deployed' ? 'rolled back' : `rollback ${rollback.status}`);
}

export function statusCell(result: RolloutResult): Content {
  const { status, reason, waitingFor } = result;
  return [
    statusBadge(result),
    reason && reason.code !== status && html` <span title="${reason.message}">${reason.code}</span>`,
    small(waitingFor && `Waiting for ${waitingFor}`),
    small(pullRequestSummary(awaitedPullRequest(result))),
    small(describeRollback(result)),
  ];
}

const COLUMNS: Columns<RolloutResult> = [
  [
    'Rollout',
    ({ id, app, kind, release }) => [
      link({ rollout: id }, appName(app)),
      small(KIND_NOTES[kind]),
      small(release && html`release ${link({ release: release.id }, release.id)}, stage ${release.stage}`),
    ],
  ],
  ['Status', statusCell],
  ['Images', ({ images, revision }) => (revision ? code(revision.slice(0, 7)) : shortImages(images))],
  ['By', requester],
  ['Started', ({ startedAt }) => timestamp(startedAt)],
];

export function rolloutTable(results: RolloutResult[], caller: Caller): Html {
  const time = (result: RolloutResult): Content =>
    html`<span class="tools">${elapsed(result.startedAt, result.finishedAt)}${cancelButton(caller, result)}</span>`;
  return table(results, ({ id }) => `rollout ${id}`, [...COLUMNS, ['Time', time]]);
}
