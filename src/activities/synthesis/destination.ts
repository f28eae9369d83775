// Where a Composition's output goes, and whether it may.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { settingsOf } from '../../domain/annotations.js';
import { type Application, appId, type Source, sourcesOf } from '../../domain/application.js';
import { quoted, Refusal } from '../../domain/errors.js';
import { type Files, repositoryKey, type Target } from '../../domain/files.js';
import type { Repositories } from '../../git/types.js';

const OTHER_TOOLS = ['Chart.yaml', 'kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export interface Destination {
  app: string;
  source: Source;
  target: Target;
  file: string;
}

const folderOf = ({ path = '' }: Source): string => posix.join('/', path, '.').slice(1);
const branchOf = ({ targetRevision }: Source): string => targetRevision?.replace(/^refs\/heads\//, '') || 'HEAD';

/** As far as its spec says. */
const isDirectory = ({ path, chart, helm, kustomize, plugin }: Source): boolean =>
  Boolean(path) && !(chart || helm || kustomize || plugin);

function reads(source: Source, file: string): boolean {
  const { recurse, include, exclude } = source.directory ?? {};
  const path = posix.relative(`/${folderOf(source)}`, `/${file}`);
  // In Argo CD's patterns, * also matches a slash.
  const matches = (pattern: string): boolean => picomatch.isMatch(path, pattern, { bash: true, dot: true });
  const within = !path.startsWith('../') && (recurse === true || !path.includes('/'));
  return isDirectory(source) && within && (!include || matches(include)) && !(exclude && matches(exclude));
}

/** Throws a `Refusal` unless the Application accepts this Composition, and has one source that would read its file. */
export function destinationOf(application: Application, composition: string): Destination {
  const app = appId(application);
  const { managed, composition: owner } = settingsOf(application);
  if (owner?.trim() !== composition || !managed) {
    throw new Refusal(
      'not-managed',
      `${app} does not accept this Composition: it needs the annotations slipway/managed: "true" and slipway/composition: ${composition}.`,
    );
  }
  const name = `${posix.basename(composition)}.generated.yaml`;
  const fileIn = (source: Source): string => posix.join(folderOf(source), name);
  const directories = sourcesOf(application.spec).filter(isDirectory);
  const [source, ...more] = directories.filter((one) => reads(one, fileIn(one)));
  if (source && more.length === 0)
    return { app, source, target: { repoURL: source.repoURL, branch: branchOf(source) }, file: fileIn(source) };
  const fault = source
    ? `has more than one source that would read ${name}: set directory.exclude on all but one`
    : directories.length > 0
      ? `would not read ${name}: change its directory.include or directory.exclude`
      : 'has no plain directory in git as a source, so it would not read rendered manifests: give it one';
  throw new Refusal('cannot-write', `${app} ${fault}.`);
}

/** Throws a `Refusal` if another Application would apply the file too. */
export async function checkUnshared(
  { app, target, file }: Destination,
  applications: Application[],
  repositories: Repositories,
): Promise<void> {
  const headOf = async (branch: string): Promise<string | undefined> =>
    (await repositories.snapshot(target.repoURL, branch).catch(() => undefined))?.commit;
  const isTarget = async (branch: string): Promise<boolean> =>
    branch === target.branch ||
    ([branch, target.branch].includes('HEAD') && (await headOf(branch)) === (await headOf(target.branch)));
  for (const other of applications.filter((one) => appId(one) !== app)) {
    for (const source of sourcesOf(other.spec)) {
      if (repositoryKey(source.repoURL) !== repositoryKey(target.repoURL) || !reads(source, file)) continue;
      if (await isTarget(branchOf(source)))
        throw new Refusal(
          'cannot-write',
          `${appId(other)} would read ${file} too: give ${app} a directory of its own.`,
        );
    }
  }
}

/** The file's real path. Throws a `Refusal` if what is in git keeps Argo CD from reading it as a plain manifest. */
export async function writablePath({ app, source, file }: Destination, files: Files): Promise<string> {
  const folder = await files.realPath(folderOf(source));
  const marker = (await files.list(folder)).find(({ name }) => OTHER_TOOLS.includes(name));
  if (marker && !source.directory) {
    throw new Refusal(
      'cannot-write',
      `${app} is not a plain directory, since ${quoted(source.path)} has a ${marker.name}: point it at a directory of manifests.`,
    );
  }
  const path = posix.join(folder, posix.basename(file));
  if ((await files.realPath(file)) !== path)
    throw new Refusal('cannot-write', `${file} is a symlink, and writing would change another file: delete it.`);
  return path;
}
