// Guesses which objects are read next, since each read costs a process, and each fetch an exchange with the server.
import { extname } from 'node:path';
import { LRUCache } from 'lru-cache';
import { MINUTE } from '../domain/common/duration.js';
import { type Location, MODES, type Tree, type TreeEntry } from './objects.js';

const MANIFEST_NAME = /\.(ya?ml|json|tpl|env)$|^(NOTES\.txt|\.helmignore|Kustomization|Chart\.lock)$/i;
/** How far to look in a file's own folder. */
const NEARBY = { levels: 3, folders: 50, files: 200 };
const MAX_PEERS = 5000;
/** A folder is being scanned once this many of its entries were needed. One app may well use several of the root's. */
const SCAN = { entries: 3, entriesOfRoot: 6 };

/** Leaves out those that are not on disk. */
type LoadTrees = (ids: string[]) => Promise<Map<string, Tree>>;

const isFolder = ({ mode }: TreeEntry): boolean => mode === MODES.directory;
const isBlob = ({ mode }: TreeEntry): boolean => mode !== MODES.directory && mode !== MODES.submodule;

function isLike(name: string, other: TreeEntry): boolean {
  const hasSameExtension = extname(name) !== '' && extname(name) === extname(other.name);
  return isBlob(other) && (other.mode === MODES.symlink || MANIFEST_NAME.test(other.name) || hasSameExtension);
}

export class ReadAhead {
  /** For each folder, some names of the entries in or below which an object was needed of late. */
  private readonly needed = new LRUCache<string, Set<string>>({ max: 1000, ttl: MINUTE });

  constructor(private readonly loadTrees: LoadTrees) {}

  /** Notes that the object was needed, and not in memory. */
  record({ names }: Location): void {
    for (const [depth, name] of names.entries()) {
      const folder = names.slice(0, depth).join('/');
      const needed = this.needed.get(folder) ?? new Set();
      if (needed.size < SCAN.entriesOfRoot) this.needed.set(folder, needed.add(name));
    }
  }

  /** Whoever reads one manifest usually reads those beside and below it. Below the root lies everything else too. */
  async nearbyFiles(location: Location): Promise<TreeEntry[]> {
    const { names, parents } = location;
    const levels = names.length > 1 ? NEARBY.levels : 1;
    const entries = await this.entriesByLevel(parents.at(-1), levels, NEARBY.folders, location);
    return entries
      .flat()
      .filter((entry) => isLike(names.at(-1) ?? '', entry))
      .slice(0, NEARBY.files);
  }

  /** In a scan of many apps, the same file of the other apps; or their manifests, if each has a name of its own. */
  async peerFiles(location: Location): Promise<TreeEntry[]> {
    const name = location.names.at(-1) ?? '';
    const alike = (await this.peers(location)).filter((entry) => isLike(name, entry) || entry.name === name);
    const namesakes = alike.filter((entry) => isBlob(entry) && entry.name === name);
    return (namesakes.length >= SCAN.entries ? namesakes : alike.filter(isBlob)).slice(0, MAX_PEERS);
  }

  async peerFolders(location: Location): Promise<TreeEntry[]> {
    return (await this.peers(location)).filter(isFolder).slice(0, MAX_PEERS);
  }

  /** The entries as deep as the object, below the nearest folder that is being scanned. */
  private async peers(location: Location): Promise<TreeEntry[]> {
    const { names, parents } = location;
    const isScanned = (depth: number): boolean =>
      (this.needed.get(names.slice(0, depth).join('/'))?.size ?? 0) >= (depth ? SCAN.entries : SCAN.entriesOfRoot);
    const depth = names.findLastIndex((_name, index) => isScanned(index));
    if (depth < 0) return [];
    return (await this.entriesByLevel(parents[depth], names.length - depth, MAX_PEERS, location)).at(-1) ?? [];
  }

  private async entriesByLevel(
    top: Tree | undefined,
    levels: number,
    foldersPerLevel: number,
    { isDraft }: Location,
  ): Promise<TreeEntry[][]> {
    const storedIn = ({ entries }: Tree): TreeEntry[] => entries.filter(({ id }) => !isDraft?.(id));
    const found = [top ? storedIn(top) : []];
    while (found.length < levels) {
      const folders = (found.at(-1) ?? []).filter(isFolder).slice(0, foldersPerLevel);
      const trees = await this.loadTrees(folders.map(({ id }) => id));
      found.push([...trees.values()].flatMap(storedIn));
    }
    return found;
  }
}
