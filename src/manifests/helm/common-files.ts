// Value files that look as if other environments read them too, which only another Argo CD could tell.
import { posix } from 'node:path';
import { type Doc, joinPath } from '../repo.js';
import type { Layer } from './layers.js';

const COMMON_WORDS = ['common', 'shared', 'base', 'global', 'globals', 'default', 'defaults', 'all'];

const wordsOf = (path: string): string[] => path.toLowerCase().split(/[^a-z0-9]+/);

/** Whether the file's folder has value files, or is one of several folders with such a file, that the app does not read. */
async function hasUnreadPeers({ repo, path }: Doc, read: Set<string | undefined>): Promise<boolean> {
  const [folder, name] = [joinPath(posix.dirname(path)), posix.basename(path)];
  const beside = (await repo.files.list(folder))
    .map((entry) => entry.name)
    .filter((one) => /^(?!Chart\.|\.).*\.ya?ml$/.test(one));
  if (beside.some((one) => !read.has(joinPath(folder, one)))) return true;
  const parent = joinPath(posix.dirname(folder));
  if (beside.length > 1 || !folder) return false;
  for (const entry of await repo.files.list(parent)) {
    const peer = joinPath(parent, entry.name, name);
    if (entry.isDirectory && !read.has(peer) && (await repo.files.read(peer))) return true;
  }
  return false;
}

/** The app's last value file, if `doc` comes before it and does not seem to belong to the same environment. */
export async function moreSpecificFile(layers: Layer[], doc: Doc): Promise<Doc | undefined> {
  const files = layers.filter(({ kind }) => kind === 'file').map((layer) => layer.doc);
  const last = files.at(-1);
  if (!last || last === doc || !files.includes(doc)) return undefined;
  const [own, lasts] = [wordsOf(doc.path), wordsOf(last.path)];
  if (own.some((word) => COMMON_WORDS.includes(word) && !lasts.includes(word))) return last;
  const namesEnvironment = lasts.every((word) => own.includes(word));
  return !namesEnvironment && (await hasUnreadPeers(last, new Set(layers.map((layer) => layer.doc?.path))))
    ? last
    : undefined;
}
