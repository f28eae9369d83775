// The annotation `slipway/write-to`: `IMAGE=[REPO_URL//]FILE[?ref=BRANCH]#KEY,…`.
import type { Application } from '../../domain/common/application.js';
import { quoted, Refusal } from '../../domain/common/errors.js';
import { repositoryKey, type Target, withoutCredentials } from '../../domain/common/files.js';
import { parseImage } from '../../domain/common/image.js';
import { cannotWrite, joinPath } from '../repo.js';
import { describeNonBranch, isGit, targetOf } from '../revisions.js';
import { editedSources } from '../source.js';
import { parseKey, type Step } from '../yaml/key-path.js';

export interface WriteTo {
  image: string;
  /** Where the file may be. Several if the entry names no repository and the app has several. */
  targets: Target[];
  file: string;
  key: Step[];
  /** `FILE#KEY`, for messages. */
  where: string;
}

const ENTRY = /^([^=\s]+)\s*=\s*(?:((?:[\w+]+:\/\/\/?)?[^#]*?[^:/])\/\/)?([^#?:]+)(?:\?ref=([^#]+))?#(.+)$/;

function targetsOf(app: Application, repoURL: string | undefined, branch: string | undefined): Target[] {
  const sources = editedSources(app).filter(isGit).map(targetOf);
  if (!repoURL) return sources.map((target) => ({ ...target, branch: branch ?? target.branch }));
  const followed = sources.find(
    (one) => repositoryKey(one.repoURL) === repositoryKey(repoURL) && !describeNonBranch(one.branch),
  );
  return [{ repoURL, branch: branch ?? followed?.branch ?? 'HEAD' }];
}

function parseEntry(app: Application, entry: string): WriteTo {
  const [, name = '', repoURL, path = '', branch, keyText = ''] = (entry.length < 2000 && ENTRY.exec(entry)) || [];
  const [image, key, file] = [parseImage(name), parseKey(keyText), joinPath(path)];
  const shown = quoted(entry.replace(/[\w+]+:\/\/\S*/, withoutCredentials));
  if (!image || !key || !file) {
    throw new Refusal(
      'invalid-request',
      `The annotation slipway/write-to of ${app.metadata.name} has the entry ${shown}: write it as IMAGE=[REPO_URL//]FILE#KEY.`,
    );
  }
  if (file.split('/')[0] === '..') {
    throw cannotWrite(`The entry ${shown} of slipway/write-to leads outside the repository: start FILE at its root.`);
  }
  return {
    image: image.name,
    targets: targetsOf(app, repoURL, branch),
    file,
    key,
    where: `${file}#${keyText}`,
  };
}

export function annotationEntries(app: Application): string[] {
  const entries = (app.metadata.annotations?.['slipway/write-to'] ?? '').split(/[,\n]/);
  return entries.map((entry) => entry.trim()).filter(Boolean);
}

export const writeToEntries = (app: Application): WriteTo[] =>
  annotationEntries(app).map((entry) => parseEntry(app, entry));
