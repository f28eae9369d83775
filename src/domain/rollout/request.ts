import { formatDuration, MINUTE } from '../common/duration.js';
import { quoted } from '../common/errors.js';
import { parseImage, repositoryOf } from '../common/image.js';
import { checkApp, checkDuration, checkKnownId, checkText, demand } from '../common/validation.js';
import type { RolloutKind } from './result.js';

export const MAX_IMAGES = 100;
export const DEFAULT_TIMEOUT = 15 * MINUTE;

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

const BRANCH = /^(?!.*(\.\.|\.lock(\/|$)|\.$))(?!HEAD$|refs\/)\w[\w.+@-]*(\/\w[\w.+@-]*)*$/;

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
    const firstOfRepository = byRepository.get(repositoryOf(image)) ?? image;
    demand(
      firstOfRepository.slice(parseImage(firstOfRepository)?.name.length) === image.slice(parsed.name.length),
      () => `${firstOfRepository} and ${image} are two versions of one image: give only one.`,
    );
    byRepository.set(repositoryOf(image), firstOfRepository);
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

const flagParser =
  (name: string) =>
  (value: unknown): boolean => {
    demand(typeof value === 'boolean', () => `${name} must be true or false, not ${quoted(value)}.`);
    return value;
  };

const FIELD_PARSERS: { [Name in keyof RolloutRequest]-?: (value: unknown) => RolloutRequest[Name] } = {
  app: checkApp,
  images: checkImages,
  restore: (value) =>
    Object.fromEntries(fieldsOf('restore', value, ['to']).map(([name, id]) => [name, checkKnownId(id)])),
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
