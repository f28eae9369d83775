// Git's object formats. Making objects here lets any number of commits reach the mirror without starting a process.
import { createHash } from 'node:crypto';
import { deflateSync } from 'node:zlib';

export const MODES = { file: '100644', directory: '40000', symlink: '120000', submodule: '160000' };

export interface TreeEntry {
  name: string;
  /** As stored, which need not be UTF-8. */
  rawName: Buffer;
  mode: string;
  id: string;
  /** In bytes, for a blob. */
  size: number;
}

export class Tree {
  readonly byName: ReadonlyMap<string, TreeEntry>;

  constructor(readonly entries: readonly TreeEntry[]) {
    this.byName = new Map(entries.map((entry) => [entry.name, entry]));
  }

  /** A copy with `entry` added, or in place of the entry of that name. */
  with(entry: TreeEntry): Tree {
    const old = this.byName.get(entry.name);
    if (old) return new Tree(this.entries.map((other) => (other === old ? { ...entry, rawName: old.rawName } : other)));
    const next = this.entries.findIndex((other) => sortKey(other).compare(sortKey(entry)) > 0);
    return new Tree(this.entries.toSpliced(next < 0 ? this.entries.length : next, 0, entry));
  }

  encode(): Buffer {
    return Buffer.concat(
      this.entries.flatMap(({ mode, rawName, id }) => [
        Buffer.from(`${mode} `),
        rawName,
        Buffer.from(`00${id}`, 'hex'),
      ]),
    );
  }
}

/** Git sorts a directory as if its name ended in a slash. */
const sortKey = ({ mode, rawName }: TreeEntry): Buffer =>
  mode === MODES.directory ? Buffer.concat([rawName, Buffer.from('/')]) : rawName;

/** Where trees and blobs come from. */
export interface ObjectSource {
  tree(id: string): Promise<Tree>;
  /** `parent` tells which blobs are likely to be read next. */
  blob(entry: TreeEntry, parent: Tree): Promise<Buffer>;
}

export interface GitObject {
  type: 'commit' | 'tree' | 'blob';
  content: Buffer;
}

const headerOf = ({ type, content }: GitObject): Buffer => Buffer.from(`${type} ${content.length}\0`);

export function objectId(object: GitObject): string {
  return createHash('sha1').update(headerOf(object)).update(object.content).digest('hex');
}

/** The content of the file that holds an object outside a pack. */
export function encodeLooseObject(object: GitObject): Buffer {
  return deflateSync(Buffer.concat([headerOf(object), object.content]), { level: 1 });
}
