// Reads trees and blobs from a mirror with few commands, since each costs a process.
import type { SimpleGit } from 'simple-git';
import { CorruptMirrorError } from './failure.js';
import { rawBytes } from './local-command.js';
import type { ObjectCache } from './object-cache.js';
import { MODES, objectId, type ObjectSource, Tree, type TreeEntry } from './objects.js';

/** Whoever reads one manifest usually reads those beside it. */
const READ_AHEAD = { name: /\.(ya?ml|json|tpl)$/i, bytes: 64 * 1024, files: 100 };

function parseTree(listing: Buffer): Tree {
  const lines = listing.toString('latin1').split('\0').slice(0, -1);
  return new Tree(
    lines.map((line) => {
      const [, mode, id, size, name] = /^0*(\d+) \w+ (\w+) +(\d+|-)\t(.*)$/s.exec(line) ?? [];
      if (!mode || !id || !name) throw new CorruptMirrorError('A tree names an object that is missing.');
      const rawName = Buffer.from(name, 'latin1');
      return { name: rawName.toString(), rawName, mode, id, size: Number(size) || 0 };
    }),
  );
}

function parseBlobs(output: Buffer, wanted: TreeEntry[]): Map<string, Buffer> {
  const blobs = new Map<string, Buffer>();
  let end = -1;
  for (const { id, size } of wanted) {
    const start = output.indexOf('\n', end + 1) + 1;
    end = start + size;
    // A copy, or the cache would keep the whole output alive.
    const content = Buffer.from(output.subarray(start, end));
    if (objectId({ type: 'blob', content }) !== id)
      throw new CorruptMirrorError(`The blob ${id} is missing or corrupt.`);
    blobs.set(id, content);
  }
  return blobs;
}

export class ObjectReader implements ObjectSource {
  private readonly treesBeingRead = new Map<string, Promise<Tree>>();
  private readonly blobsBeingRead = new Map<string, Promise<Map<string, Buffer>>>();

  constructor(
    private readonly cache: ObjectCache,
    private readonly runGit: <T>(command: (git: SimpleGit) => Promise<T>, input?: Buffer) => Promise<T>,
  ) {}

  async tree(id: string): Promise<Tree> {
    const cached = this.cache.get(id);
    if (cached instanceof Tree) return cached;
    const reading = this.treesBeingRead.get(id) ?? this.readTree(id).finally(() => this.treesBeingRead.delete(id));
    this.treesBeingRead.set(id, reading);
    return reading;
  }

  async blob(entry: TreeEntry, parent: Tree): Promise<Buffer> {
    const cached = this.cache.get(entry.id);
    if (Buffer.isBuffer(cached)) return cached;
    const blobs = await (this.blobsBeingRead.get(entry.id) ??
      this.readBlobs([entry, ...this.likelyNext(entry, parent)]));
    return blobs.get(entry.id) as Buffer;
  }

  private async readTree(id: string): Promise<Tree> {
    const tree = parseTree(await this.runGit((git) => rawBytes(git, ['ls-tree', '-l', '-z', id])));
    this.cache.set(id, tree);
    return tree;
  }

  private likelyNext(entry: TreeEntry, parent: Tree): TreeEntry[] {
    const isLikely = ({ id, mode, name, size }: TreeEntry): boolean =>
      mode === MODES.file && size <= READ_AHEAD.bytes && READ_AHEAD.name.test(name) && id !== entry.id;
    return parent.entries
      .filter((other) => isLikely(other) && !this.blobsBeingRead.has(other.id) && !this.cache.get(other.id))
      .slice(0, READ_AHEAD.files);
  }

  private readBlobs(wanted: TreeEntry[]): Promise<Map<string, Buffer>> {
    const input = Buffer.from(wanted.map(({ id }) => `${id}\n`).join(''));
    const reading = this.runGit<Buffer>((git) => git.binaryCatFile(['--batch']), input)
      .then((output) => {
        const blobs = parseBlobs(output, wanted);
        for (const [id, content] of blobs) this.cache.set(id, content);
        return blobs;
      })
      .finally(() => wanted.forEach(({ id }) => this.blobsBeingRead.delete(id)));
    for (const { id } of wanted) this.blobsBeingRead.set(id, reading);
    return reading;
  }
}
