// A git tree as files, with symlinks followed as a checkout would follow them.
import { quoted, Refusal } from '../domain/common/errors.js';
import { type Files, MAX_FILE_BYTES } from '../domain/common/files.js';
import { MODES, type ObjectSource, type Tree, type TreeEntry } from './objects.js';

const MAX_LINKS = 40;
const MAX_LINK_BYTES = 4096;

/** One part of a resolved path. It has no entry if it does not exist. */
interface PathPart {
  name: string;
  entry?: TreeEntry;
  parent?: Tree;
}

export function refuseIfTooLarge(path: string, bytes: number): void {
  if (bytes <= MAX_FILE_BYTES) return;
  const limit = `${MAX_FILE_BYTES / 1024 / 1024} MB`;
  throw new Refusal('cannot-write', `${quoted(path)} has ${bytes} bytes, over slipway's limit of ${limit}: split it.`);
}

export function treeFiles(objects: ObjectSource, root: string): Files {
  async function directoryAt(resolved: PathPart[]): Promise<Tree | undefined> {
    if (resolved.length === 0) return objects.tree(root);
    const entry = resolved.at(-1)?.entry;
    return entry?.mode === MODES.directory ? objects.tree(entry.id) : undefined;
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
      const entry = parent?.byName.get(name);
      if (parent && entry?.mode === MODES.symlink) {
        if (++links > MAX_LINKS || entry.size > MAX_LINK_BYTES) throw refusal('goes through symlinks without end');
        remaining.unshift(...split((await objects.blob(entry, parent)).toString()));
      } else resolved.push({ name, entry, parent });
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
    async read(path) {
      const { entry, parent } = (await resolve(path)).at(-1) ?? {};
      if (!entry || !parent || entry.mode === MODES.directory || entry.mode === MODES.submodule) return undefined;
      refuseIfTooLarge(path, entry.size);
      return objects.blob(entry, parent);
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
