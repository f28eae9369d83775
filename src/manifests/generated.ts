// Where rendered manifests go: one file in the Application's one plain directory.
import { posix } from 'node:path';
import { appId } from '../domain/common/app-id.js';
import type { Application, Source } from '../domain/common/application.js';
import type { Files, Target } from '../domain/common/files.js';
import { directoryFiles } from './directory.js';
import { type AppContext, Workspace } from './find-places.js';
import { cannotWrite, Doc, joinPath, Repo } from './repo.js';
import { isGit, targetKey, targetOf } from './revisions.js';
import type { OtherApps } from './sharing.js';
import { editedSources, renderedSource } from './source.js';

const ANY_MANIFEST = Buffer.from('apiVersion: v1\nkind: List\n');

const gitSourcesWithPath = (app: Application): Source[] =>
  editedSources(app).filter((source) => isGit(source) && source.path);

function noDirectory(app: Application): Error {
  return cannotWrite(
    `${appId(app)} has no plain directory in git as a source, so it would not read rendered manifests: give it one, with no Chart.yaml or kustomization.`,
  );
}

/** Where the file may be, as far as the spec tells. Throws a `Refusal` if nowhere. */
export function generatedTargets(app: Application): [Target, ...Target[]] {
  const targets = gitSourcesWithPath(app).map(targetOf);
  const [first, ...more] = new Map(targets.map((target) => [targetKey(target), target])).values();
  if (!first) throw noDirectory(app);
  return [first, ...more];
}

/** `repo` as it will be once `path` exists, so as to ask who would read it. */
function withFile({ target, files }: Repo, path: string): Repo {
  const [folder, name] = [joinPath(posix.dirname(path)), posix.basename(path)];
  const overlay: Files = {
    read: (other) => files.read(other),
    realPath: (other) => files.realPath(other),
    async list(directory) {
      const entries = await files.list(directory);
      const below = posix.relative(`/${directory}`, `/${folder}`);
      const added = { name: below.split('/')[0] || name, isDirectory: below !== '' };
      return added.name === '..' || entries.some((entry) => entry.name === added.name) ? entries : [...entries, added];
    },
  };
  return new Repo(target, overlay);
}

/** The real path of the file `name`. Throws a `Refusal` unless this Application would read it, and no other. */
export async function locateGenerated(
  context: AppContext & OtherApps,
  name: string,
): Promise<{ target: Target; path: string }> {
  const workspace = new Workspace(context);
  const app = appId(context.app);
  const candidates: Doc[] = [];
  let directoryCount = 0;
  for (const spec of gitSourcesWithPath(context.app)) {
    const source = await renderedSource(workspace, spec);
    if (source?.kind !== 'directory' || !source.repo) continue;
    directoryCount++;
    const path = joinPath(source.directory, name);
    const repo = withFile(source.repo, path);
    if ((await directoryFiles(repo, source)).includes(path)) candidates.push(new Doc(repo, path, ANY_MANIFEST));
  }

  const [doc, ...more] = candidates;
  if (directoryCount === 0) throw noDirectory(context.app);
  if (!doc) throw cannotWrite(`${app} would not read ${name}: change its directory.include or directory.exclude.`);
  if (more.length > 0)
    throw cannotWrite(`${app} has several sources that would read ${name}: set directory.exclude on all but one.`);
  if ((await doc.repo.files.realPath(doc.path)) !== doc.path)
    throw cannotWrite(`${doc.path} is a symlink, so writing it would change another file: delete it.`);
  const whyNot = await workspace.whyNotEditable(doc);
  if (whyNot) throw cannotWrite(`Cannot write ${name}: ${whyNot}. Give ${app} a directory of its own, on a branch.`);
  return { target: doc.repo.target, path: doc.path };
}
