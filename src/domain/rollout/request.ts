import { DAY, formatDuration, MINUTE } from '../common/duration.js';
import { quoted } from '../common/errors.js';
import { parseImage, repositoryOf } from '../common/image.js';
import { checkApp, checkDuration, checkKnownId, checkText, demand } from '../common/validation.js';
import type { RolloutKind, Source } from './result.js';
import { SOURCE_CHECKS } from './source.js';

export const MAX_IMAGES = 100;
export const DEFAULT_TIMEOUT = 15 * MINUTE;
export const DEFAULT_MERGE_TIMEOUT = 3 * DAY;
export const MAX_CHECKS = 20;

/** Who merges a rollout's pull request: slipway (`merge`), or a person (`wait`). */
export const PULL_REQUEST_MODES = ['merge', 'wait'] as const;
export type PullRequestMode = (typeof PULL_REQUEST_MODES)[number];

/** The input of the `rollout` workflow. Durations are like `90s`, `15m` or `1h30m`. */
export interface RolloutRequest {
  /** `name` or `namespace/name`. */
  app: string;
  images?: string[];
  /**
   * In place of `images`: the previous good images, or those of rollout `to`. `reason` goes into the audit trail.
   * With `from`, it is refused unless git still has that rollout's images, so that two callers do not go back twice.
   */
  restore?: { to?: string; from?: string; reason?: string };
  /** With `restore`: block the versions that it leaves, for this reason. */
  block?: string;
  /** In place of `images`: a commit of the app's branch, to be verified. Nothing is written. */
  revision?: string;
  source?: Source;
  timeout?: string;
  soak?: string;
  rollback?: boolean;
  write?: boolean;
  sync?: boolean;
  dryRun?: boolean;
  branch?: string;
  pullRequest?: PullRequestMode;
  /** For how long a pull request may stay open. */
  mergeTimeout?: string;
  /** Write `tag@digest`. */
  pin?: boolean;
  /** Names from the configuration file's `checks`. */
  checks?: string[];
  /** Why this rollout may pass a lock or a block. */
  breakGlass?: string;
  author?: string;
  /** Who asked, as their credential proved. */
  subject?: string;
  /** argo-watcher's label for a task. */
  project?: string;
}

const BRANCH = /^(?!.*(\.\.|\.lock(\/|$)|\.$))(?!HEAD$|refs\/)\w[\w.+@-]*(\/\w[\w.+@-]*)*$/;

const COMMIT_ID = /^[0-9a-f]{7,64}$/i;
const NOT_WITH_REVISION = [
  'images',
  'restore',
  'rollback',
  'write',
  'sync',
  'dryRun',
  'branch',
  'pullRequest',
  'mergeTimeout',
  'pin',
  'breakGlass',
] as const;

export function checkImages(images: unknown): string[] {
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
    const firstOfRepository = byRepository.get(repositoryOf(image)) ?? image;
    demand(
      firstOfRepository.slice(parseImage(firstOfRepository)?.name.length) === image.slice(parsed.name.length),
      () => `${firstOfRepository} and ${image} are two versions of one image: give only one.`,
    );
    byRepository.set(repositoryOf(image), firstOfRepository);
  }
  return [...byRepository.values()];
}

export function fieldsOf(what: string, value: unknown, known: string[]): [string, unknown][] {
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

const flagParser =
  (name: string) =>
  (value: unknown): boolean => {
    demand(typeof value === 'boolean', () => `${name} must be true or false, not ${quoted(value)}.`);
    return value;
  };

export const FIELD_PARSERS: { [Name in keyof RolloutRequest]-?: (value: unknown) => RolloutRequest[Name] } = {
  app: checkApp,
  images: checkImages,
  restore(value) {
    const fields = fieldsOf('restore', value, ['to', 'from', 'reason']);
    return Object.fromEntries(
      fields.map(([name, given]) => [name, name === 'reason' ? checkText(name, given) : checkKnownId(given)]),
    );
  },
  block: (value) => checkText('reason', value),
  revision(value) {
    demand(
      typeof value === 'string' && COMMIT_ID.test(value),
      () => `${quoted(value)} is not a commit: give its id, or at least the first 7 characters of that.`,
    );
    return value.toLowerCase();
  },
  source(value) {
    const fields = fieldsOf('source', value, Object.keys(SOURCE_CHECKS));
    return Object.fromEntries(fields.map(([name, given]) => [name, SOURCE_CHECKS[name as keyof Source](given)]));
  },
  timeout: (value) => formatDuration(checkDuration('timeout', value)),
  soak: (value) => formatDuration(checkDuration('soak', value, 0)),
  rollback: flagParser('rollback'),
  write: flagParser('write'),
  sync: flagParser('sync'),
  dryRun: flagParser('dryRun'),
  branch(value) {
    demand(
      typeof value === 'string' && value.length <= 200 && BRANCH.test(value),
      () => `${quoted(value)} cannot be a branch: use a name such as deploy/checkout-1.4.2.`,
    );
    return value;
  },
  pullRequest(value) {
    const mode = PULL_REQUEST_MODES.find((known) => known === value);
    demand(mode !== undefined, () => `pullRequest must be "merge" or "wait", not ${quoted(value)}.`);
    return mode;
  },
  mergeTimeout: (value) => formatDuration(checkDuration('merge timeout', value)),
  pin: flagParser('pin'),
  checks(value) {
    demand(
      Array.isArray(value) && value.length <= MAX_CHECKS,
      () => `checks must be a list of at most ${MAX_CHECKS} names, not ${quoted(value)}.`,
    );
    return value.map((name) => checkText('check', name));
  },
  breakGlass: (value) => checkText('break-glass reason', value),
  author: (value) => checkText('author', value),
  subject: (value) => checkText('subject', value),
  project: (value) => checkText('project', value),
};

/** Throws a `UsageError` that names the first fault. */
export function parseRequest(input: unknown): RolloutRequest {
  const fields = fieldsOf('A rollout request', input, Object.keys(FIELD_PARSERS));
  const request: Partial<RolloutRequest> = Object.fromEntries(
    fields.map(([name, value]) => [name, FIELD_PARSERS[name as keyof RolloutRequest](value)]),
  );
  const { app, restore, images, write, dryRun, branch, revision, block } = request;
  demand(
    !block || Boolean(restore),
    () => 'Only a rollback takes block: to block a version by itself, use "slipway block".',
  );
  demand(!(restore?.to && restore.from), () => 'A rollback takes to or from, not both.');
  if (revision) {
    const extra = NOT_WITH_REVISION.find((name) => request[name]);
    demand(
      !extra,
      () => `A rollout that verifies a revision writes nothing, and takes no ${extra}: drop one of the two.`,
    );
  } else if (restore) demand(!images, () => 'A rollout takes images or restore, not both.');
  else checkImages(images);
  demand(
    write !== false || !(restore || dryRun || branch),
    () => 'A rollout that does not write cannot restore, be a dry run or use a branch: drop one of the two.',
  );
  demand(
    !request.pullRequest || !(branch || write === false),
    () => 'A pull request has a branch of its own, and writes: drop --pull-request, or --branch and --no-write.',
  );
  return { ...request, app: checkApp(app) };
}

export function kindOf({ dryRun, branch, restore, write, revision }: RolloutRequest): RolloutKind {
  if (revision) return 'verify';
  if (dryRun) return 'plan';
  if (branch) return 'branch';
  if (restore) return 'restore';
  return write === false ? 'watch' : 'deploy';
}

/** Only an argo-watcher task can come without a credential, and only such a task is made to watch before its admission. */
export const isAnonymous = ({ project, write }: RolloutRequest): boolean => project !== undefined && write === false;
