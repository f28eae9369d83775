// A git tree as files, with symlinks followed as a checkout would follow them.
import { quoted, Refusal } from '../domain/common/errors.js';
import { type Files, MAX_FILE_BYTES } from '../domain/common/files.js';
import { type Location, MODES, type ObjectSource, type Tree, type TreeEntry } from './objects.js';

const MAX_LINKS = 40;
const MAX_LINK_BYTES = 4096;

/** One part of a resolved path. It has no entry if it does not exist. */
interface PathPart {
  name: string;
  entry?: TreeEntry;
  parent?: Tree;
}

export function tooLarge(path: string, bytes: number): Refusal {
  const limit = `${MAX_FILE_BYTES / 1024 / 1024} MB`;
  return new Refusal('cannot-write', `${quoted(path)} has ${bytes} bytes, over slipway's limit of ${limit}: split it.`);
}

/** For a path that exists. */
function locationOf(resolved: PathPart[]): Location {
  return { names: resolved.map(({ name }) => name), parents: resolved.flatMap(({ parent }) => parent ?? []) };
}

export function treeFiles(objects: ObjectSource, root: string): Files {
  /** Nearly every path leads through the same few. */
  const trees = new Map<string, Tree>();

  async function directoryAt(resolved: PathPart[]): Promise<Tree | undefined> {
    const { id, mode } = resolved.length === 0 ? { id: root, mode: MODES.directory } : (resolved.at(-1)?.entry ?? {});
    if (!id || mode !== MODES.directory) return undefined;
    const tree = trees.get(id) ?? (await objects.tree(id, locationOf(resolved)));
    trees.set(id, tree);
    return tree;
  }

  async function resolve(path: string): Promise<PathPart[]> {
    const refusal = (problem: string): Refusal =>
      new Refusal('cannot-write', `The path ${quoted(path)} ${problem}: point it at a file inside the repository.`);
    const split = (relative: string): string[] => {
      if (relative.startsWith('/')) throw refusal('leads outside the repository');
      return relative.split('/').filter((part) => part && part !== '.');
    };
    const resolved: PathPart[] = [];
    const remaining = split(path);
    let links = 0;
    for (let name = remaining.shift(); name !== undefined; name = remaining.shift()) {
      if (name === '..') {
        if (!resolved.pop()) throw refusal('leads outside the repository');
        continue;
      }
      const parent = await directoryAt(resolved);
      const entry = parent?.get(name);
      resolved.push({ name, entry, parent });
      if (entry?.mode !== MODES.symlink) continue;
      const link = await objects.blob(entry.id, locationOf(resolved));
      if (++links > MAX_LINKS || !Buffer.isBuffer(link) || link.length > MAX_LINK_BYTES)
        throw refusal('goes through symlinks without end');
      resolved.pop();
      remaining.unshift(...split(link.toString()));
    }
    return resolved;
  }

  /** A bad link does not fail a listing. It is listed as a file, and reading it says what is wrong. */
  async function linksToDirectory(path: string): Promise<boolean> {
    try {
      return (await directoryAt(await resolve(path))) !== undefined;
    } catch (error) {
      if (error instanceof Refusal) return false;
      throw error;
    }
  }

  return {
    tree: { id: root, entriesOf: async (id) => (await objects.tree(id)).entries },
    async read(path) {
      const resolved = await resolve(path);
      const entry = resolved.at(-1)?.entry;
      if (!entry || entry.mode === MODES.directory || entry.mode === MODES.submodule) return undefined;
      const blob = await objects.blob(entry.id, locationOf(resolved));
      if (!Buffer.isBuffer(blob)) throw tooLarge(path, blob.bytes);
      return blob;
    },
    async list(directory) {
      const listed = [];
      for (const { name, mode } of (await directoryAt(await resolve(directory)))?.entries ?? []) {
        const isDirectory =
          mode === MODES.symlink ? await linksToDirectory(`./${directory}/${name}`) : mode === MODES.directory;
        listed.push({ name, isDirectory });
      }
      return listed;
    },
    realPath: async (path) => (await resolve(path)).map(({ name }) => name).join('/'),
  };
}
