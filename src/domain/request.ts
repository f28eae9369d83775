import { formatDuration, HOUR, MINUTE, parseDuration, SECOND } from './duration.js';
import { quoted, UsageError } from './errors.js';
import { parseImage, repositoryOf, satisfies } from './image.js';
import { ended, type RolloutKind, type RolloutResult } from './result.js';

export const MAX_IMAGES = 100;
export const MAX_TEXT = 500;
const MAX_DURATION = 30 * 24 * HOUR;
export const DEFAULT_TIMEOUT = 15 * MINUTE;
/** A rollout that no worker has started by then never runs. */
export const LATEST_START = MINUTE;

/** The input of the `rollout` workflow. Durations are like `90s`, `15m` or `1h30m`. */
export interface RolloutRequest {
  /** `name` or `namespace/name`. */
  app: string;
  images?: string[];
  /** In place of `images`: the previous good images, or those of rollout `to`. */
  restore?: { to?: string };
  timeout?: string;
  soak?: string;
  rollback?: boolean;
  write?: boolean;
  sync?: boolean;
  dryRun?: boolean;
  branch?: string;
  /** Why this rollout may pass a lock. */
  breakGlass?: string;
  author?: string;
  /** The `sub` of the JWT that asked. */
  subject?: string;
  /** argo-watcher's label for a task. */
  project?: string;
}

const APP = /^([a-z0-9][a-z0-9-]{0,62}\/)?[a-z0-9][a-z0-9.-]{0,252}$/;
const ID = /^[A-Za-z0-9._-]{1,128}$/;
const CONTROL = /[\p{Cc}\p{Zl}\p{Zp}]/u;
const BRANCH = /^(?!.*(\.\.|\.lock(\/|$)|\.$))(?!HEAD$|refs\/)\w[\w.+@-]*(\/\w[\w.+@-]*)*$/;

function demand(holds: boolean, message: () => string): asserts holds {
  if (!holds) throw new UsageError(message());
}

export function checkApp(app: unknown): string {
  demand(
    typeof app === 'string' && APP.test(app),
    () => `${quoted(app)} is not an app: give an Argo CD Application's name, or namespace/name.`,
  );
  return app;
}

/** For a new rollout. The reserved prefixes belong to slipway's own workflows. */
export function checkId(id: unknown): string {
  demand(
    typeof id === 'string' && ID.test(id) && !/^(slipway-|synthesis-|\.\.?$)/.test(id),
    () =>
      `${quoted(id)} cannot be an id: use 1 to 128 letters, digits, ".", "_" or "-", not starting with "slipway-" or "synthesis-".`,
  );
  return id;
}

/** For looking a rollout up. */
export function checkKnownId(id: unknown): string {
  return typeof id === 'string' && id.startsWith('synthesis-') && ID.test(id) ? id : checkId(id);
}

export function checkText(field: string, text: unknown): string {
  demand(
    typeof text === 'string' && text.trim() !== '' && text.length <= MAX_TEXT && !CONTROL.test(text),
    () => `The ${field} ${quoted(text)} must be one line of 1 to ${MAX_TEXT} characters, with no control characters.`,
  );
  return text;
}

/** Returns milliseconds. */
export function checkDuration(field: string, text: unknown, least = SECOND): number {
  const duration = typeof text === 'string' ? parseDuration(text) : undefined;
  demand(
    duration !== undefined && duration >= least && duration <= MAX_DURATION,
    () =>
      `The ${field} ${quoted(text)} must be a duration such as 90s, 15m or 1h30m, from ${formatDuration(least)} to ${formatDuration(MAX_DURATION)}.`,
  );
  return duration;
}

function checkImages(images: unknown): string[] {
  demand(
    Array.isArray(images) && images.length > 0,
    () => 'Name at least one image, such as ghcr.io/acme/checkout:1.4.2.',
  );
  demand(
    images.length <= MAX_IMAGES,
    () => `${images.length} images are more than the ${MAX_IMAGES} that one rollout takes: split it.`,
  );
  const byRepository = new Map<string, string>();
  for (const image of images as unknown[]) {
    const parsed = typeof image === 'string' ? parseImage(image) : undefined;
    demand(
      typeof image === 'string' && parsed !== undefined,
      () => `${quoted(image)} is not an image: write it like ghcr.io/acme/checkout:1.4.2.`,
    );
    demand(
      Boolean(parsed.tag ?? parsed.digest),
      () => `The image ${image} has neither tag nor digest: add one, as in ${image}:1.4.2.`,
    );
    const twin = byRepository.get(repositoryOf(image)) ?? image;
    demand(
      twin.slice(parseImage(twin)?.name.length) === image.slice(parsed.name.length),
      () => `${twin} and ${image} are two versions of one image: give only one.`,
    );
    byRepository.set(repositoryOf(image), twin);
  }
  return [...byRepository.values()];
}

function fieldsOf(what: string, value: unknown, known: string[]): [string, unknown][] {
  demand(
    typeof value === 'object' && value !== null && !Array.isArray(value),
    () => `${what} must be an object, not ${quoted(value)}.`,
  );
  // Other SDKs write an unset field as null.
  const fields = Object.entries(value).filter(([, given]) => given !== undefined && given !== null);
  for (const [name] of fields)
    demand(known.includes(name), () => `${what} has no field ${quoted(name)}: it takes ${known.join(', ')}.`);
  return fields;
}

const flag =
  (name: string) =>
  (value: unknown): boolean => {
    demand(typeof value === 'boolean', () => `${name} must be true or false, not ${quoted(value)}.`);
    return value;
  };

const FIELDS: { [Name in keyof RolloutRequest]-?: (value: unknown) => RolloutRequest[Name] } = {
  app: checkApp,
  images: checkImages,
  restore: (value) =>
    Object.fromEntries(fieldsOf('restore', value, ['to']).map(([name, id]) => [name, checkKnownId(id)])),
  timeout: (value) => formatDuration(checkDuration('timeout', value)),
  soak: (value) => formatDuration(checkDuration('soak', value, 0)),
  rollback: flag('rollback'),
  write: flag('write'),
  sync: flag('sync'),
  dryRun: flag('dryRun'),
  branch(value) {
    demand(
      typeof value === 'string' && value.length <= 200 && BRANCH.test(value),
      () => `${quoted(value)} cannot be a branch: use a name such as deploy/checkout-1.4.2.`,
    );
    return value;
  },
  breakGlass: (value) => checkText('break-glass reason', value),
  author: (value) => checkText('author', value),
  subject: (value) => checkText('subject', value),
  project: (value) => checkText('project', value),
};

/** Checks anything that claims to be a request. Throws a `UsageError` that names the first fault. */
export function parseRequest(input: unknown): RolloutRequest {
  const fields = fieldsOf('A rollout request', input, Object.keys(FIELDS));
  const request: Partial<RolloutRequest> = Object.fromEntries(
    fields.map(([name, value]) => [name, FIELDS[name as keyof RolloutRequest](value)]),
  );
  const { app, restore, images, write, dryRun, branch } = request;
  if (restore) demand(!images, () => 'A rollout takes images or restore, not both.');
  else checkImages(images);
  demand(
    write !== false || !(restore || dryRun || branch),
    () => 'A rollout that does not write cannot restore, be a dry run or use a branch: drop one of the two.',
  );
  return { ...request, app: checkApp(app) };
}

export function kindOf({ dryRun, branch, restore, write }: RolloutRequest): RolloutKind {
  if (dryRun) return 'plan';
  if (branch) return 'branch';
  if (restore) return 'restore';
  return write === false ? 'watch' : 'deploy';
}

/** The result of a rollout that no worker has looked at yet. */
export function queuedResult(id: string, request: RolloutRequest, startedAt: Date): RolloutResult {
  const { app, images = [], author, subject, project, breakGlass } = request;
  const at = startedAt.toISOString();
  return {
    id,
    app,
    kind: kindOf(request),
    status: 'running',
    phase: 'queued',
    author,
    subject,
    project,
    breakGlass,
    images,
    previousImages: [],
    warnings: [],
    timeline: [{ phase: 'queued', at }],
    startedAt: at,
  };
}

/** Like `queuedResult`, for a workflow's raw input. Input that is no request keeps at most its app. */
export function queuedFromInput(id: string, input: unknown, startedAt: Date): RolloutResult {
  try {
    return queuedResult(id, parseRequest(input), startedAt);
  } catch {
    const app = (input as { app?: unknown } | null | undefined)?.app;
    return queuedResult(id, { app: typeof app === 'string' && APP.test(app) ? app : 'unknown' }, startedAt);
  }
}

/** Why `asked` cannot attach to `existing`, which has the same id. Both name their app as `namespace/name`. */
export function whyNotTheSame(asked: RolloutResult, existing: RolloutResult): string | undefined {
  const holds = (some: string[], all: string[]): boolean =>
    all.every((one) => some.some((other) => satisfies(other, one)));
  // A rollback is asked for without images, and chooses them later.
  const sameImages =
    asked.images.length === 0 || (holds(asked.images, existing.images) && holds(existing.images, asked.images));
  const sameKind = asked.kind === existing.kind || (asked.project !== undefined && existing.kind === 'watch');
  if (asked.app === existing.app && sameKind && sameImages) return undefined;
  return `The id ${existing.id} belongs to another rollout (${[existing.kind, existing.app, ...existing.images].join(' ')}): choose a new id.`;
}

export const NO_WORKER = ended(
  'no-worker',
  `No worker took the rollout within ${formatDuration(LATEST_START)}, so nothing was done: start "slipway worker" on this Temporal namespace, then deploy again.`,
);
