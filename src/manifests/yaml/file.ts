import {
  type Alias,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type Pair,
  type ParsedNode,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import type { Data, Path } from './data.js';
import { MAX_DEPTH, parseDocuments, TOO_DEEP, YamlError } from './documents.js';
import { readPlain } from './scalars.js';

const MAX_ALIASED_VALUES = 200_000;

export type Node = Exclude<ParsedNode, Alias.Parsed>;
export type Entry = Pair<ParsedNode, ParsedNode | null>;
export type Collection = YAMLMap.Parsed | YAMLSeq.Parsed;

/** Where a value is written, after following aliases and merge keys. */
export interface Slot {
  node: Node | null;
  /** The collection that was asked for it. */
  parent?: Collection;
  entry?: Entry;
  /** Whether `parent` has it only through a merge key. */
  inherited?: boolean;
}

const isMergeKey = ({ key }: Entry): boolean => isScalar(key) && key.type === 'PLAIN' && key.source === '<<';

/** A parsed YAML or JSON text. It never changes; every path starts with the number of a document. */
export class YamlFile {
  readonly data: Data[];
  readonly roots: (ParsedNode | null)[];
  private readonly anchors = new Map<string, Node>();
  private readonly targets = new Map<Alias, Node>();
  private readonly anchored = new Map<Node, { data: Data; size: number; height: number }>();
  private size = 0;
  private aliasedSize = 0;
  private deepest = 0;

  constructor(readonly text: string) {
    const { documents, error } = parseDocuments(text);
    // The parser's own message may quote the file, which may hold secrets.
    if (error) throw this.invalid(error.offset, error.code.toLowerCase().replaceAll('_', ' '));
    this.roots = documents.map(({ contents }) => contents);
    this.data = this.roots.map((root) => this.read(root, 0));
  }

  get hasAliases(): boolean {
    return this.targets.size > 0;
  }

  /** The deepest value that exists on the way to `path`, and the steps that remain. */
  locate(path: Path): { slot: Slot; rest: Path } {
    let slot: Slot = { node: this.resolve(this.roots[Number(path[0])]) };
    for (const [depth, key] of path.entries()) {
      const next = depth === 0 ? slot : this.child(slot.node, key);
      if (!next) return { slot, rest: path.slice(depth) };
      slot = next;
    }
    return { slot, rest: [] };
  }

  private child(parent: Node | null, key: string | number): Slot | undefined {
    if (isSeq(parent)) {
      const item = typeof key === 'number' ? parent.items[key] : undefined;
      return item && { node: this.resolve(item), parent };
    }
    if (!isMap(parent)) return undefined;
    for (const entry of parent.items.toReversed()) {
      if (!isMergeKey(entry)) {
        if (this.keyOf(entry) === String(key)) return { node: this.resolve(entry.value), parent, entry };
        continue;
      }
      const merged = this.resolve(entry.value);
      for (const source of isSeq(merged) ? merged.items : [merged]) {
        const slot = this.child(this.resolve(source), key);
        if (slot) return { ...slot, parent, inherited: true };
      }
    }
    return undefined;
  }

  private resolve(node: ParsedNode | null | undefined): Node | null {
    return (isAlias(node) ? this.targets.get(node) : (node as Node | undefined)) ?? null;
  }

  private keyOf({ key }: Entry): string {
    const node = this.resolve(key);
    return isScalar(node) ? node.source : '';
  }

  private read(node: ParsedNode | null, depth: number): Data {
    this.recordDepth(depth);
    if (!node) return null;
    if (isAlias(node)) return this.readAlias(node, depth);
    const [sizeBefore, deepestBefore] = [this.size++, this.deepest];
    this.deepest = depth;
    if (node.anchor) this.anchors.set(node.anchor, node);
    const data = this.readContent(node, depth);
    if (node.anchor) this.anchored.set(node, { data, size: this.size - sizeBefore, height: this.deepest - depth });
    this.recordDepth(deepestBefore);
    return data;
  }

  private readContent(node: Node, depth: number): Data {
    if (isScalar(node)) {
      return node.type === 'PLAIN' && node.tag !== 'tag:yaml.org,2002:str' ? readPlain(node.source) : node.source;
    }
    if (isSeq(node)) return node.items.map((item) => this.read(item, depth + 1));
    const map = new Map<string, Data>();
    for (const entry of node.items) {
      this.read(entry.key, depth + 1);
      const value = this.read(entry.value, depth + 1);
      if (!isMergeKey(entry)) map.set(this.keyOf(entry), value);
      // As in Helm's parser, a merge key overrides the keys above it.
      for (const source of isMergeKey(entry) ? [value].flat().reverse() : []) {
        if (source instanceof Map) source.forEach((inherited, key) => map.set(key, inherited));
      }
    }
    return map;
  }

  private readAlias(alias: Alias.Parsed, depth: number): Data {
    const target = this.anchors.get(alias.source);
    const known = target && this.anchored.get(target);
    if (!known) throw this.invalid(alias.range[0], 'an alias without a finished anchor above it');
    this.targets.set(alias, target);
    this.size += known.size;
    this.aliasedSize += known.size;
    if (this.aliasedSize > MAX_ALIASED_VALUES) {
      throw new YamlError(`has aliases that expand to more than ${MAX_ALIASED_VALUES} values`);
    }
    this.recordDepth(depth + known.height);
    return known.data;
  }

  private recordDepth(depth: number): void {
    if (depth > MAX_DEPTH) throw new YamlError(TOO_DEEP);
    this.deepest = Math.max(this.deepest, depth);
  }

  private invalid(offset: number, problem: string): YamlError {
    return new YamlError(`is not valid YAML at line ${this.text.slice(0, offset).split('\n').length} (${problem})`);
  }
}

const MAX_CACHED_TEXT = 16 * 1024;
const MAX_CACHED_TOTAL = 1024 * 1024;
const cache = new Map<string, YamlFile>();
let cachedLength = 0;

/** Small texts are cached, since every plan in a monorepo reads the other apps' kustomizations and charts. */
export function parseYaml(text: string): YamlFile {
  const known = cache.get(text);
  if (known) return known;
  const file = new YamlFile(text);
  if (text.length > MAX_CACHED_TEXT) return file;
  cache.set(text, file);
  cachedLength += text.length;
  for (const oldest of cache.keys()) {
    if (cachedLength <= MAX_CACHED_TOTAL) break;
    cache.delete(oldest);
    cachedLength -= oldest.length;
  }
  return file;
}
