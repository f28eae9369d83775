// The generated file in git.
import { Refusal } from '../../domain/errors.js';
import { withoutCredentials } from '../../domain/files.js';
import { ended, type Outcome } from '../../domain/result.js';
import type { Expectation } from '../../domain/verdict.js';
import type { Edit, Repositories, Stamp } from '../../git/types.js';
import { imagesInFile } from '../../render/file.js';
import { type Destination, writablePath } from './destination.js';

/** Git holds the manifests. They themselves stay out of Temporal. */
export interface InGit {
  change: NonNullable<Expectation['change']>;
  file: string;
  images: string[];
  previousImages: string[];
  warnings: string[];
}

export interface FileUpdate {
  destination: Destination;
  stamp: Stamp;
  content: Buffer;
  /** If set, the write is off unless the file holds this. */
  replaces?: Buffer;
  message: string;
  deadline: number;
  stillWanted(): Promise<boolean>;
  signal: AbortSignal;
}

class MovedOn extends Error {}

export function inGit({ target, file }: Destination, commit: string, committed: boolean, images: string[]): InGit {
  const change = { repoURL: withoutCredentials(target.repoURL), branch: target.branch, commit, committed };
  return { change, file, images, previousImages: [], warnings: [] };
}

export async function readGenerated(
  repositories: Repositories,
  { target, file }: Destination,
  commit: string,
): Promise<Buffer> {
  const content = await (await repositories.snapshot(target.repoURL, commit)).read(file);
  if (!content)
    throw new Refusal('cannot-write', `Commit ${commit} has no ${file}: the Application's source has moved.`);
  return content;
}

/** Through the group commit. Undefined if it was withdrawn, or the file no longer held `replaces`. */
export async function commitFile(repositories: Repositories, update: FileUpdate): Promise<InGit | Outcome | undefined> {
  const { destination, content, replaces, message, ...terms } = update;
  const { target } = destination;
  const outcome = await repositories
    .update<Edit & { before?: Buffer }>({
      ...terms,
      target,
      yieldsTo: () => false,
      async edit(files) {
        const path = await writablePath(destination, files);
        const before = await files.read(path);
        if (before?.equals(content)) return { changes: [], message, before };
        if (replaces && !before?.equals(replaces)) throw new MovedOn();
        return { changes: [{ path, before, after: content }], message, before };
      },
    })
    .catch((error: unknown) => (error instanceof MovedOn ? undefined : Promise.reject(error)));
  const repository = withoutCredentials(target.repoURL);
  switch (outcome?.kind) {
    case 'pushed':
    case 'unchanged': {
      const pushed = outcome.kind === 'pushed';
      const resolved = { ...destination, target: { ...target, branch: outcome.branch } };
      const previousImages = pushed ? imagesInFile(outcome.edit.before) : terms.stamp.images;
      return { ...inGit(resolved, outcome.commit, pushed, terms.stamp.images), previousImages };
    }
    case 'rejected':
      return ended(
        'git-rejected',
        `${repository} refused: ${outcome.message}\nLet slipway's git user push to this branch.`,
      );
    case 'unreachable':
      return ended('git-unreachable', `Git at ${repository} did not answer before the timeout: ${outcome.message}`);
    default:
      return undefined;
  }
}
