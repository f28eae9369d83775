// Git's object formats. Making objects here lets any number of commits reach the mirror without starting a process.
import { createHash } from 'node:crypto';
import { promisify } from 'node:util';
import { deflate } from 'node:zlib';
import { CorruptMirrorError } from './failure.js';

export const MODES = {
  file: '100644',
  executable: '100755',
  directory: '40000',
  symlink: '120000',
  submodule: '160000',
};

const ID_BYTES = 20;

export interface TreeEntry {
  name: string;
  /** As stored, which need not be UTF-8. */
  rawName: Buffer;
  mode: string;
  id: string;
}

/** Old versions of git wrote `040000` and `100664`, which a strict server takes in no new tree. */
function canonicalMode(stored: string): string {
  const mode = parseInt(stored, 8);
  const type = (mode & 0o170000).toString(8);
  if (type === '100000') return mode & 0o100 ? MODES.executable : MODES.file;
  return type === MODES.directory || type === MODES.symlink ? type : MODES.submodule;
}

const encodedLength = ({ mode, rawName }: TreeEntry): number => mode.length + rawName.length + 2 + ID_BYTES;

export class Tree {
  constructor(
    readonly entries: readonly TreeEntry[],
    private readonly indexByName: ReadonlyMap<string, number> = new Map(entries.map(({ name }, i) => [name, i])),
    private encoded?: Buffer,
  ) {}

  static parse(content: Buffer): Tree {
    const entries: TreeEntry[] = [];
    for (let start = 0; start < content.length;) {
      const nameStart = content.indexOf(' ', start) + 1;
      const idStart = content.indexOf(0, nameStart) + 1;
      if (nameStart === 0 || idStart === 0) throw new CorruptMirrorError('A tree is malformed.');
      const mode = canonicalMode(content.toString('latin1', start, nameStart - 1));
      const rawName = content.subarray(nameStart, idStart - 1);
      start = idStart + ID_BYTES;
      entries.push({ name: rawName.toString(), rawName, mode, id: content.toString('hex', idStart, start) });
    }
    return new Tree(entries);
  }

  get(name: string): TreeEntry | undefined {
    return this.entries[this.indexByName.get(name) ?? this.entries.length];
  }

  /** A copy with `entry` added. If there is an entry of that name, only its id changes. */
  with(entry: TreeEntry): Tree {
    const index = this.indexByName.get(entry.name);
    if (index !== undefined) return this.withId(index, entry.id);
    const next = this.entries.findIndex((other) => sortKey(other).compare(sortKey(entry)) > 0);
    return new Tree(this.entries.toSpliced(next < 0 ? this.entries.length : next, 0, entry));
  }

  encode(): Buffer {
    return (this.encoded ??= Buffer.concat(
      this.entries.flatMap(({ mode, rawName, id }) => [
        Buffer.from(`${mode} `),
        rawName,
        Buffer.from(`00${id}`, 'hex'),
      ]),
    ));
  }

  /** Patches the encoded form, since each commit of a burst changes one entry of a folder with thousands. */
  private withId(index: number, id: string): Tree {
    const end = this.entries.slice(0, index + 1).reduce((length, entry) => length + encodedLength(entry), 0);
    const encoded = Buffer.from(this.encode());
    encoded.write(id, end - ID_BYTES, 'hex');
    const entries = this.entries.with(index, { ...(this.entries[index] as TreeEntry), id });
    return new Tree(entries, this.indexByName, encoded);
  }
}

/** Git sorts a directory as if its name ended in a slash. */
const sortKey = ({ mode, rawName }: TreeEntry): Buffer =>
  mode === MODES.directory ? Buffer.concat([rawName, Buffer.from('/')]) : rawName;

/** Where an object is in a commit, which tells what is likely to be read next. */
export interface Location {
  /** The parts of its path. */
  names: string[];
  /** For each part the tree that holds it, from the root on. */
  parents: Tree[];
  /** Whether an object of those trees is only in memory, so that neither the mirror nor the server has it. */
  isDraft?: (id: string) => boolean;
}

/** A blob over `MAX_FILE_BYTES` is not read. */
export type Blob = Buffer | { kind: 'too-large'; bytes: number };

/** Where trees and blobs come from. */
export interface ObjectSource {
  tree(id: string, location?: Location): Promise<Tree>;
  blob(id: string, location: Location): Promise<Blob>;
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
export function encodeLooseObject(object: GitObject): Promise<Buffer> {
  return promisify(deflate)(Buffer.concat([headerOf(object), object.content]), { level: 1 });
}
