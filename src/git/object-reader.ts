// Reads trees and blobs from a mirror with few commands, and fetches the blobs that a partial mirror lacks.
import type { SimpleGit } from 'simple-git';
import { MAX_FILE_BYTES } from '../domain/common/files.js';
import { Coalescer } from './coalescer.js';
import { CorruptMirrorError } from './failure.js';
import type { ObjectCache } from './object-cache.js';
import {
  type Blob,
  type GitObject,
  type Location,
  objectId,
  type ObjectSource,
  Tree,
  type TreeEntry,
} from './objects.js';
import { ReadAhead } from './read-ahead.js';

/** What is read into memory on a guess. */
const READ_AHEAD = { bytesEach: 64 * 1024, bytes: 8 * 1024 * 1024 };
/** Many requests at once are a scan, which has no use for the files beside each. */
const MAX_NEARBY_SEARCHES = 4;

interface Request {
  id: string;
  location?: Location;
}

interface BlobsOnDisk {
  blobs: Map<string, Blob>;
  /** Those asked for, and those likely to be asked for next, that are not on disk. */
  missing: string[];
}

export interface ObjectStore {
  runGit<T>(command: (git: SimpleGit) => Promise<T>, input: Buffer): Promise<T>;
  /** Throws an `Outage` if the server is unavailable. */
  fetchBlobs(ids: string[]): Promise<void>;
}

const asInput = (ids: string[]): Buffer => Buffer.from(ids.map((id) => `${id}\n`).join(''));
const idsOf = (objects: (Request | TreeEntry)[]): string[] => [...new Set(objects.map(({ id }) => id))];

/** The output of `cat-file --batch`, without the objects that are missing. */
function parseObjects(output: Buffer, type: GitObject['type']): Map<string, Buffer> {
  const objects = new Map<string, Buffer>();
  for (let start = 0; start < output.length;) {
    const headerEnd = output.indexOf('\n', start);
    const [id = '', , size] = output.toString('latin1', start, headerEnd).split(' ');
    if (headerEnd < 0) throw new CorruptMirrorError('An object is cut short.');
    start = headerEnd + 1;
    if (size === undefined) continue;
    // A copy, or the cache would keep the whole output alive.
    const content = Buffer.from(output.subarray(start, start + Number(size)));
    if (objectId({ type, content }) !== id) throw new CorruptMirrorError(`The ${type} ${id} is corrupt.`);
    objects.set(id, content);
    start += content.length + 1;
  }
  return objects;
}

export class ObjectReader implements ObjectSource {
  private readonly readAhead = new ReadAhead((ids) => this.loadTrees(ids));
  private readonly treeReads = new Coalescer((requests: Request[]) => this.readTrees(requests));
  private readonly blobReads = new Coalescer((requests: Request[]) => this.readBlobs(requests));
  /** Apart from `blobReads`, so that what is on disk never waits for the server. */
  private readonly fetches = new Coalescer((lists: string[][]) => this.fetchMissing(lists));

  constructor(
    private readonly cache: ObjectCache,
    private readonly store: ObjectStore,
  ) {}

  async tree(id: string, location?: Location): Promise<Tree> {
    const cached = this.cache.get(id);
    if (cached instanceof Tree) return cached;
    const tree = (await this.treeReads.add({ id, location })).get(id);
    if (!tree) throw new CorruptMirrorError(`The tree ${id} is missing.`);
    return tree;
  }

  async blob(id: string, location: Location): Promise<Blob> {
    const cached = this.cache.get(id);
    if (Buffer.isBuffer(cached)) return cached;
    let onDisk = await this.blobReads.add({ id, location });
    if (!onDisk.blobs.has(id)) {
      await this.fetches.add(onDisk.missing);
      onDisk = await this.blobReads.add({ id, location });
    }
    const blob = onDisk.blobs.get(id);
    if (!blob) throw new CorruptMirrorError(`The blob ${id} is missing.`);
    return blob;
  }

  private async readTrees(requests: Request[]): Promise<Map<string, Tree>> {
    const last = this.recordNeeds(requests).at(-1);
    const peers = last ? await this.readAhead.peerFolders(last) : [];
    return this.loadTrees(idsOf([...requests, ...peers]));
  }

  private async loadTrees(ids: string[]): Promise<Map<string, Tree>> {
    const trees = new Map<string, Tree>();
    for (const id of ids) {
      const cached = this.cache.get(id);
      if (cached instanceof Tree) trees.set(id, cached);
    }
    const uncached = ids.filter((id) => !trees.has(id));
    for (const [id, content] of await this.contentsOf(uncached, 'tree')) {
      const tree = Tree.parse(content);
      trees.set(id, tree);
      this.cache.set(id, tree);
    }
    return trees;
  }

  private async readBlobs(requests: Request[]): Promise<BlobsOnDisk> {
    const blobs = new Map<string, Blob>();
    for (const { id } of requests) {
      const cached = this.cache.get(id);
      if (Buffer.isBuffer(cached)) blobs.set(id, cached);
    }
    const uncached = requests.filter(({ id }) => !blobs.has(id));
    const wanted = new Set(idsOf(uncached));
    const ids = idsOf([...uncached, ...(await this.likelyNext(uncached))]);
    const sizes = await this.sizesOf(ids);

    const toRead: string[] = [];
    let bytesAhead = 0;
    for (const [id, bytes] of sizes) {
      if (wanted.has(id) && bytes > MAX_FILE_BYTES) blobs.set(id, { kind: 'too-large', bytes });
      else if (wanted.has(id)) toRead.push(id);
      else if (bytes <= READ_AHEAD.bytesEach && (bytesAhead += bytes) <= READ_AHEAD.bytes) toRead.push(id);
    }
    for (const [id, content] of await this.contentsOf(toRead, 'blob')) {
      blobs.set(id, content);
      this.cache.set(id, content);
    }
    return { blobs, missing: ids.filter((id) => !sizes.has(id)) };
  }

  private async likelyNext(requests: Request[]): Promise<TreeEntry[]> {
    const locations = this.recordNeeds(requests);
    const likely: TreeEntry[][] = [];
    for (const location of locations.slice(-MAX_NEARBY_SEARCHES))
      likely.push(await this.readAhead.nearbyFiles(location), await this.readAhead.peerFiles(location));
    return likely.flat().filter(({ id }) => !this.cache.has(id));
  }

  private recordNeeds(requests: Request[]): Location[] {
    const locations = requests.flatMap(({ location }) => location ?? []);
    for (const location of locations) this.readAhead.record(location);
    return locations;
  }

  private async fetchMissing(lists: string[][]): Promise<void> {
    const ids = [...new Set([...new Set(lists)].flat())];
    // The fetch before this one may have brought them.
    const sizes = await this.sizesOf(ids);
    const missing = ids.filter((id) => !sizes.has(id));
    if (missing.length > 0) await this.store.fetchBlobs(missing);
  }

  /** In bytes, of those that are on disk. */
  private async sizesOf(ids: string[]): Promise<Map<string, number>> {
    if (ids.length === 0) return new Map();
    const output = await this.store.runGit((git) => git.catFile(['--batch-check']), asInput(ids));
    return new Map([...output.matchAll(/^(\w+) blob (\d+)$/gm)].map(([, id = '', size]) => [id, Number(size)]));
  }

  private async contentsOf(ids: string[], type: GitObject['type']): Promise<Map<string, Buffer>> {
    if (ids.length === 0) return new Map();
    return parseObjects(await this.store.runGit<Buffer>((git) => git.binaryCatFile(['--batch']), asInput(ids)), type);
  }
}
