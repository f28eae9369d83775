// Git's object formats. Making objects here lets a whole batch of commits reach the mirror in one command.
import { createHash } from 'node:crypto';
import { deflateSync } from 'node:zlib';

export const MODES = { file: '100644', directory: '40000', symlink: '120000', submodule: '160000' };

export interface Entry {
  name: string;
  /** As stored, which need not be UTF-8. */
  rawName: Buffer;
  mode: string;
  id: string;
  /** Of a blob. */
  size: number;
}

export class Tree {
  readonly byName: ReadonlyMap<string, Entry>;

  constructor(readonly entries: readonly Entry[]) {
    this.byName = new Map(entries.map((entry) => [entry.name, entry]));
  }

  /** With `entry` in place of the one of its name. */
  with(entry: Entry): Tree {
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
const sortKey = ({ mode, rawName }: Entry): Buffer =>
  mode === MODES.directory ? Buffer.concat([rawName, Buffer.from('/')]) : rawName;

/** Where trees and blobs come from. */
export interface ObjectSource {
  tree(id: string): Promise<Tree>;
  /** `parent` tells which blobs are likely to be read next. */
  blob(entry: Entry, parent: Tree): Promise<Buffer>;
}

export interface GitObject {
  type: 'commit' | 'tree' | 'blob';
  content: Buffer;
}

export function idOf({ type, content }: GitObject): string {
  return createHash('sha1').update(`${type} ${content.length}\0`).update(content).digest('hex');
}

const PACK_TYPES = { commit: 1, tree: 2, blob: 3 };

function packEntry({ type, content }: GitObject): Buffer[] {
  const header = [(PACK_TYPES[type] << 4) | (content.length & 0x0f)];
  for (let rest = content.length >>> 4; rest > 0; rest >>>= 7) header.push(rest & 0x7f);
  const continued = header.map((byte, i) => (i < header.length - 1 ? byte | 0x80 : byte));
  return [Buffer.from(continued), deflateSync(content, { level: 1 })];
}

/** A pack of version 2, without deltas. */
export function packOf(objects: GitObject[]): Buffer {
  const header = Buffer.from('PACK\0\0\0\x02\0\0\0\0', 'latin1');
  header.writeUInt32BE(objects.length, 8);
  const body = Buffer.concat([header, ...objects.flatMap(packEntry)]);
  return Buffer.concat([body, createHash('sha1').update(body).digest()]);
}
