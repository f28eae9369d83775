// Reads trees and blobs from a mirror with few commands, since each costs a process.
import type { Command } from './command.js';
import { Damage } from './failure.js';
import type { ObjectCache } from './object-cache.js';
import { idOf, MODES, Tree, type Entry, type ObjectSource } from './objects.js';

/** Whoever reads one manifest usually reads those beside it. */
const READ_AHEAD = { name: /\.(ya?ml|json|tpl)$/i, bytes: 64 * 1024, files: 100 };

function parseListing(listing: Buffer): Tree {
  const lines = listing.toString('latin1').split('\0').slice(0, -1);
  return new Tree(
    lines.map((line) => {
      const [, mode, id, size, name] = /^0*(\d+) \w+ (\w+) +(\d+|-)\t(.*)$/s.exec(line) ?? [];
      if (!mode || !id || !name) throw new Damage('A tree names an object that is missing.');
      const rawName = Buffer.from(name, 'latin1');
      return { name: rawName.toString(), rawName, mode, id, size: Number(size) || 0 };
    }),
  );
}

function parseBlobs(output: Buffer, wanted: Entry[]): Map<string, Buffer> {
  const blobs = new Map<string, Buffer>();
  let end = -1;
  for (const { id, size } of wanted) {
    const start = output.indexOf('\n', end + 1) + 1;
    end = start + size;
    // A copy, or the cache would keep the whole output alive.
    const content = Buffer.from(output.subarray(start, end));
    if (idOf({ type: 'blob', content }) !== id) throw new Damage(`The blob ${id} is missing or corrupt.`);
    blobs.set(id, content);
  }
  return blobs;
}

export class ObjectReader implements ObjectSource {
  private readonly trees = new Map<string, Promise<Tree>>();
  private readonly blobs = new Map<string, Promise<Map<string, Buffer>>>();

  constructor(
    private readonly cache: ObjectCache,
    private readonly git: (command: Command) => Promise<Buffer>,
  ) {}

  async tree(id: string): Promise<Tree> {
    const cached = this.cache.get(id);
    if (cached instanceof Tree) return cached;
    const reading = this.trees.get(id) ?? this.readTree(id).finally(() => this.trees.delete(id));
    this.trees.set(id, reading);
    return reading;
  }

  async blob(entry: Entry, parent: Tree): Promise<Buffer> {
    const cached = this.cache.get(entry.id);
    if (Buffer.isBuffer(cached)) return cached;
    const blobs = await (this.blobs.get(entry.id) ?? this.readBlobs([entry, ...this.neighbours(entry, parent)]));
    return blobs.get(entry.id) as Buffer;
  }

  private async readTree(id: string): Promise<Tree> {
    const tree = parseListing(await this.git({ args: ['ls-tree', '-l', '-z', id] }));
    this.cache.set(id, tree);
    return tree;
  }

  private neighbours(entry: Entry, parent: Tree): Entry[] {
    const isLikely = ({ id, mode, name, size }: Entry): boolean =>
      mode === MODES.file && size <= READ_AHEAD.bytes && READ_AHEAD.name.test(name) && id !== entry.id;
    return parent.entries
      .filter((other) => isLikely(other) && !this.blobs.has(other.id) && !this.cache.get(other.id))
      .slice(0, READ_AHEAD.files);
  }

  private readBlobs(wanted: Entry[]): Promise<Map<string, Buffer>> {
    const input = Buffer.from(wanted.map(({ id }) => `${id}\n`).join(''));
    const reading = this.git({ args: ['cat-file', '--batch'], input })
      .then((output) => {
        const blobs = parseBlobs(output, wanted);
        for (const [id, content] of blobs) this.cache.set(id, content);
        return blobs;
      })
      .finally(() => wanted.forEach(({ id }) => this.blobs.delete(id)));
    for (const { id } of wanted) this.blobs.set(id, reading);
    return reading;
  }
}
