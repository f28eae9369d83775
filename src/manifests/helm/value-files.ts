// What the entries of `helm.valueFiles` stand for.
import picomatch from 'picomatch';
import { withoutCredentials } from '../../domain/common/files.js';
import type { Scope } from '../place.js';
import { joinPath, type Repo } from '../repo.js';
import { editedSources, type RenderedSource } from '../source.js';
import { substitute } from '../variables.js';
import { textsAt } from '../yaml/data.js';

export type ValueFile =
  | { kind: 'file'; repo: Repo; path: string }
  /** At a URL, or inside a chart from a Helm repository. */
  | { kind: 'remote'; entry: string }
  /** In a repository that slipway may not use. */
  | { kind: 'forbidden'; entry: string };

export async function resolveValueFile(scope: Scope, source: RenderedSource, entry: string): Promise<ValueFile> {
  const [first = '', ...below] = entry.split('/');
  const refSource = editedSources(scope.app).find(({ ref }) => ref && first === `$${ref}`);
  if (refSource) {
    const repo = await scope.open(refSource.repoURL, refSource.targetRevision);
    if (!repo) return { kind: 'forbidden', entry };
    return { kind: 'file', repo, path: joinPath(substitute(below.join('/'), scope, source)) };
  }
  if (!source.repo || /^[\w+.-]+:\/\//.test(entry)) {
    return { kind: 'remote', entry: withoutCredentials(entry).replace(/\?.*/s, '') };
  }
  const path = substitute(entry, scope, source);
  return { kind: 'file', repo: source.repo, path: joinPath(path.startsWith('/') ? '' : source.directory, path) };
}

const isGlob = (path: string): boolean => /[*?[]/.test(path);

async function matchesOf(repo: Repo, pattern: string): Promise<string[]> {
  const parts = pattern.split('/');
  const firstGlobPart = parts.findIndex((part) => isGlob(part) || part.includes('{'));
  const [base, glob] = [parts.slice(0, firstGlobPart).join('/'), parts.slice(firstGlobPart).join('/')];
  const matches = picomatch(glob, { dot: true, noextglob: true, nonegate: true });
  const found = await repo.walk(base, glob.includes('**') ? Infinity : parts.length - firstGlobPart - 1);
  // A folder's own files come before those of its subfolders.
  const order = (path: string): string => path.replace(/[^/]*$/, '\0$&').replaceAll('/', '\x01');
  return found
    .filter((path) => matches(path))
    .sort((one, other) => (order(one) < order(other) ? -1 : 1))
    .map((path) => joinPath(base, path));
}

/** Weakest first. A file named twice keeps its first place, and one named outright is left out of globs. */
export async function valueFilesOf(scope: Scope, source: RenderedSource): Promise<ValueFile[]> {
  const named: ValueFile[] = [];
  for (const entry of textsAt(source.data, 'helm', 'valueFiles'))
    named.push(await resolveValueFile(scope, source, entry));
  const files: ValueFile[] = [];
  const isAmong = (list: ValueFile[], repo: Repo, path: string): boolean =>
    list.some((file) => file.kind === 'file' && file.repo === repo && file.path === path);
  for (const file of named) {
    if (file.kind !== 'file') {
      files.push(file);
      continue;
    }
    const paths = isGlob(file.path)
      ? (await matchesOf(file.repo, file.path)).filter((path) => !isAmong(named, file.repo, path))
      : [file.path];
    files.push(...paths.filter((path) => !isAmong(files, file.repo, path)).map((path) => ({ ...file, path })));
  }
  return files;
}
