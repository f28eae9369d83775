// Which stages a release goes through, and what keeps a write from going round a stage's approval.
import { quoted, Refusal } from '../common/errors.js';
import { KIND_TRAITS } from '../rollout/kinds.js';
import type { RolloutRequest } from '../rollout/request.js';
import type { RolloutKind } from '../rollout/result.js';
import { endWith, type ReleaseEnd } from './gate.js';
import {
  type ApprovalRule,
  type Pipeline,
  pipelineFor,
  type PipelineSettings,
  type Stage,
  stageOfApp,
} from './pipeline.js';
import type { ReleaseRequest } from './request.js';
import { releaseOutcomeFor, type StageResult } from './result.js';

/** The part of a pipeline that a release keeps, in its history. */
export type ReleasePlan = Omit<Pipeline, 'services'>;

export function stagesToEnter({ stages }: ReleasePlan, { skip = [] }: ReleaseRequest): Stage[] {
  return stages.filter(({ name }) => !skip.includes(name));
}

function isAsStrict(rule: ApprovalRule, needed: ApprovalRule): boolean {
  return rule.count >= needed.count && (needed.allowAuthor || !rule.allowAuthor);
}

/** Undefined unless `app` is in a stage that needs more approval than the write has by `rule`. */
function describeApproval(settings: PipelineSettings, app: string, rule?: ApprovalRule): string | undefined {
  const found = stageOfApp(settings, app);
  if (!found?.stage.approval || (rule && isAsStrict(rule, found.stage.approval))) return undefined;
  const { pipeline, stage, service = 'SERVICE' } = found;
  return `${app} is in the stage ${stage.name} of the pipeline ${pipeline}, which needs approval: use "slipway release ${service}"`;
}

const needsApproval = (description: string): string =>
  `${description}, or in an emergency pass it with --break-glass REASON.`;

/** For a rollout that is no part of a release. Throws a `Refusal` unless it may run, and returns the warnings of one that may. */
export function checkApproval(
  settings: PipelineSettings,
  app: string,
  kind: RolloutKind,
  { restore, breakGlass }: RolloutRequest,
): string[] {
  const { writes, isDryRun } = KIND_TRAITS[kind];
  if (restore || (writes === 'nothing' && !isDryRun)) return [];
  const description = describeApproval(settings, app);
  if (!description) return [];
  if (breakGlass) return [`Passed an approval with --break-glass (${breakGlass}). ${description}.`];
  if (isDryRun) return [`A real rollout would be refused. ${description}.`];
  throw new Refusal('needs-approval', needsApproval(description));
}

function faultInSkip(plan: ReleasePlan, request: ReleaseRequest): string | undefined {
  const names = plan.stages.map(({ name }) => name);
  const unknown = request.skip?.find((name) => !names.includes(name));
  if (unknown) return `The pipeline ${plan.name} has no stage ${quoted(unknown)}: it has ${names.join(', ')}.`;
  return stagesToEnter(plan, request).length === 0 ? 'Every stage is skipped: keep at least one.' : undefined;
}

export function planRelease(
  settings: PipelineSettings,
  request: ReleaseRequest,
): { kind: 'planned'; plan: ReleasePlan } | ReleaseEnd {
  const pipeline = pipelineFor(settings, request.service);
  if (!pipeline) {
    const message = `No pipeline has the service ${request.service}: add it under "pipelines" in the worker's configuration file.`;
    return endWith(releaseOutcomeFor('no-pipeline', message));
  }
  const { services, ...plan } = pipeline;
  const fault = faultInSkip(plan, request);
  if (fault) return endWith(releaseOutcomeFor('invalid-request', fault));

  // A service's name could be chosen so that a stage with less approval, or none, has another service's guarded app.
  const bypassed = stagesToEnter(plan, request)
    .flatMap(({ apps, approval }) => apps.map((app) => describeApproval(settings, app, approval)))
    .find(Boolean);
  if (bypassed && !request.breakGlass) return endWith(releaseOutcomeFor('needs-approval', needsApproval(bypassed)));
  return { kind: 'planned', plan };
}

export function pendingStage({ name, apps, approval, production }: Stage): StageResult {
  return {
    name,
    status: 'pending',
    apps,
    rollouts: [],
    approvals: [],
    ...(approval && { approvalsNeeded: approval.count }),
    ...(production && { production }),
  };
}
