// What a `release` workflow takes, and how a running one answers an approval.
import { quoted } from '../common/errors.js';
import { checkText, demand } from '../common/validation.js';
import type { Actor } from '../rollout/actor.js';
import { checkImages, FIELD_PARSERS, fieldsOf } from '../rollout/request.js';
import type { Source } from '../rollout/result.js';
import { isService, MAX_STAGES } from './pipeline.js';
import type { ReleaseResult } from './result.js';

/** The input of the `release` workflow. */
export interface ReleaseRequest extends Actor {
  service: string;
  images: string[];
  source?: Source;
  dryRun?: boolean;
  /** Stages to leave out. It needs `breakGlass`. */
  skip?: string[];
  breakGlass?: string;
}

/** The argument of the `approve` and `reject` signals, and of the `decide` update. */
export interface DecisionRequest extends Actor {
  reason?: string;
  /** The stage that the person has seen waiting. Without it, the one that waits now. */
  stage?: string;
}

/** `subject` is set only by the API, from a credential. */
export type DecideInput = DecisionRequest & { action: 'approve' | 'reject' };

/** The answer of the `decide` update. */
export type DecideAnswer =
  | { kind: 'counted'; release: ReleaseResult }
  | { kind: 'not-counted'; why: 'own-release' | 'not-waiting' | 'repeated' | 'invalid'; message: string };

/** The argument of the `cancel` signal. */
export interface CancelRequest extends Actor {
  /** Also take back the apps of the stage that is running. */
  rollback?: boolean;
  reason?: string;
}

export function checkService(service: unknown): string {
  demand(
    isService(service),
    () => `${quoted(service)} is not a service: use 1 to 63 lower-case letters, digits, "." or "-", such as checkout.`,
  );
  return service;
}

function checkSkip(stages: unknown): string[] {
  demand(
    Array.isArray(stages) && stages.length <= MAX_STAGES,
    () => `skip must be a list of at most ${MAX_STAGES} stages, not ${quoted(stages)}.`,
  );
  return [...new Set(stages.map((name) => checkText('stage', name)))];
}

const RELEASE_FIELD_PARSERS: { [Name in keyof ReleaseRequest]-?: (value: unknown) => ReleaseRequest[Name] } = {
  service: checkService,
  images: checkImages,
  source: FIELD_PARSERS.source,
  dryRun: FIELD_PARSERS.dryRun,
  skip: checkSkip,
  breakGlass: FIELD_PARSERS.breakGlass,
  author: FIELD_PARSERS.author,
  subject: FIELD_PARSERS.subject,
};

/** Throws a `UsageError` that names the first fault. */
export function parseReleaseRequest(input: unknown): ReleaseRequest {
  const fields = fieldsOf('A release request', input, Object.keys(RELEASE_FIELD_PARSERS));
  const request: Partial<ReleaseRequest> = Object.fromEntries(
    fields.map(([name, value]) => [name, RELEASE_FIELD_PARSERS[name as keyof ReleaseRequest](value)]),
  );
  demand(
    !request.skip?.length || request.breakGlass !== undefined,
    () => 'Only a hotfix may skip a stage: say why with --break-glass REASON, or drop --skip.',
  );
  return { ...request, service: checkService(request.service), images: checkImages(request.images) };
}
