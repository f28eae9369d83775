// A release's stages, and what each one has shown of its version.
import type { Stage } from '../../../domain/release/pipeline.js';
import type { Decision, StageResult } from '../../../domain/release/result.js';
import type { RolloutResult } from '../../../domain/rollout/result.js';
import { describeUndoing } from '../../../domain/rollout/undone.js';
import { appName, badge, code, elapsed, link, remark, small, table, timestamp, toneOf } from '../components.js';
import { type Content, html, type Html } from '../html.js';
import { statusCell } from './rollout-table.js';

export type Rollouts = Map<string, RolloutResult>;

const rolloutsIn = (ids: string[], all: Rollouts): RolloutResult[] => ids.flatMap((id) => all.get(id) ?? []);

/** A stage that passed without evidence is not green. */
export function stageState({ status, rollouts }: StageResult, all: Rollouts): string {
  return status === 'passed' && rolloutsIn(rollouts, all).some(({ unverified }) => unverified) ? 'unverified' : status;
}

function stageBadge(stage: StageResult, rollouts: Rollouts): Html {
  const state = stageState(stage, rollouts);
  return state === 'unverified' ? badge(state, 'passed, unverified') : badge(state);
}

export function stageTrack(stages: StageResult[], rollouts: Rollouts): Html {
  const steps = stages.map(
    (stage) =>
      html`<li class="${toneOf(stageState(stage, rollouts))}">
        <strong>${stage.name}</strong> ${stageBadge(stage, rollouts)}
      </li>`,
  );
  return html`<ol id="track" class="track">
    ${steps}
  </ol>`;
}

export function decisionLine(verb: string, { by, verified, at, reason }: Decision): Html {
  const proof = !verified && ' (by their own word: no credential proved the name)';
  return remark(html`${verb} by <strong>${by}</strong>${proof}, ${timestamp(at)}${reason && `: ${reason}`}`);
}

function timing({ timeline, startedAt, finishedAt }: RolloutResult): Content {
  const index = timeline.findIndex(({ phase }) => phase === 'soaking');
  const soak = timeline[index];
  return [elapsed(startedAt, finishedAt), soak && small(html`soaked ${elapsed(soak.at, timeline[index + 1]?.at)}`)];
}

function notes({ reason, undoneBy, warnings, commit }: RolloutResult): Content {
  const cautions = [...(undoneBy ? [`Since ${describeUndoing(undoneBy)}.`] : []), ...warnings];
  return [
    commit && html`Commit ${code(commit.slice(0, 7))}`,
    small(reason?.message),
    cautions.map((caution) => html`<small class="warn toned">${caution}</small>`),
  ];
}

function describeRules({ soak, checks }: Stage): string | undefined {
  const rules = [soak && `a soak of ${soak}`, checks.length > 0 && `the checks ${checks.join(', ')}`].filter(Boolean);
  return rules.length > 0 ? `The pipeline, as it is now, asks for ${rules.join(' and ')}.` : undefined;
}

/** `rules` are those of today's configuration file. Nothing for a stage that the release has not reached. */
export function stageEvidence(stage: StageResult, all: Rollouts, rules: Stage | undefined): Content {
  const { name, status, approvals, rejection, finishedAt, rollbacks = [] } = stage;
  if (!stage.startedAt && status !== 'skipped' && !rejection) return undefined;
  const ids = [...stage.rollouts, ...rollbacks];
  const rollouts = rolloutsIn(ids, all);
  const rolloutCell = ({ id, app }: RolloutResult): Content => [
    link({ rollout: id }, appName(app)),
    rollbacks.includes(id) && small('rollback'),
  ];
  return html`<div class="stage" data-key="${name}">
    <h3>
      ${name} ${stageBadge(stage, all)} <span class="muted">${finishedAt && timestamp(finishedAt)}</span>
      ${small(rules && describeRules(rules))}
    </h3>
    ${status === 'skipped' && remark('This version did not run here: the release skipped the stage.')}
    ${approvals.map((approval) => decisionLine('Approved', approval))}
    ${rejection && decisionLine('Rejected', rejection)}
    ${
      rollouts.length > 0 &&
      table(rollouts, ({ id }) => `rollout ${id}`, [
        ['Rollout', rolloutCell],
        ['Verdict', statusCell],
        ['Time', timing],
        ['Notes', notes],
      ])
    }
    ${rollouts.length < ids.length && remark(`The ledger shows ${rollouts.length} of its ${ids.length} rollouts.`)}
  </div>`;
}
