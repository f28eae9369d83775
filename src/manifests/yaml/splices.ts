// Adding and removing entries. Each function proposes texts; `edit.ts` takes the first that reads back right.
import { isCollection, isMap, isScalar, isSeq, type ParsedNode } from 'yaml';
import type { Json } from './data.js';
import type { Collection, Entry, Slot } from './file.js';
import { indented, indentUnderKey, renderBlock, renderFlow, styleOf } from './render.js';
import { backOverSpace, columnOf, lineEnd, lineStart, newlineAt, splice, startsLine } from './text.js';

/** Whether the collection is written as JSON, where every string needs its quotes. */
export function isJson(text: string, collection: Collection | undefined): boolean {
  if (!collection?.flow) return false;
  return /^[\s[{]*"/.test(text.slice(collection.range[0])) || /^\s*[[{]\s*"/.test(text);
}

/** Where the last character of a node's content ends. The parser's range also takes in the comments below. */
function contentEnd(text: string, node: ParsedNode): number {
  const block = isCollection(node) && !node.flow;
  if (block && isMap(node)) return entryEnd(text, node.items.at(-1) as Entry);
  if (block && isSeq(node)) return contentEnd(text, node.items.at(-1) as ParsedNode);
  const keepsBlankLines = /^[|>]\d?\+/.test(text.slice(node.range[0], node.range[0] + 3));
  return keepsBlankLines ? node.range[1] - 1 : backOverSpace(text, node.range[1]);
}

const entryEnd = (text: string, { key, value }: Entry): number => contentEnd(text, value ?? key);

/** Where an entry starts, with any anchor or tag of its key. */
function entryStart(text: string, { key: { range } }: Entry): number {
  const properties = /(?:[&!]\S* +)+$/.exec(text.slice(lineStart(text, range[0]), range[0]));
  return range[0] - (properties?.[0].length ?? 0);
}

function linesAfter(text: string, offset: number, lines: string[]): string {
  const end = lineEnd(text, offset);
  return splice(text, end, end, ['', ...lines].join(newlineAt(text, end)));
}

function addToFlow(text: string, collection: Collection, addition: Json): string {
  const source = renderFlow(addition, isJson(text, collection)).slice(1, -1);
  const last = isMap(collection) ? collection.items.at(-1) : collection.items.at(-1);
  if (!last) return splice(text, collection.range[0] + 1, collection.range[0] + 1, source);
  const [start, end] = 'key' in last ? [entryStart(text, last), entryEnd(text, last)] : last.range;
  const gap = startsLine(text, start) ? newlineAt(text, end) + text.slice(lineStart(text, start), start) : ' ';
  return splice(text, end, end, `,${gap}${source}`);
}

/** `addition` is a map of the new entries, or a list of the new items. */
export function addTo(text: string, collection: Collection, addition: Json): string[] {
  if (collection.flow) return [addToFlow(text, collection, addition)];
  const last = isMap(collection) ? collection.items.at(-1) : undefined;
  const start = last ? entryStart(text, last) : collection.range[0];
  const lines = indented(renderBlock(addition, styleOf(text)), columnOf(text, start));
  const end = contentEnd(text, collection);
  const below = linesAfter(text, end, lines);
  if (!last || lineEnd(text, end) < text.length || !startsLine(text, start)) return [below];

  // To git, a line below one that has no line end changes that one too. So go above the last entry.
  const previous = isMap(collection) ? collection.items.at(-2) : undefined;
  if (previous) return [linesAfter(text, entryEnd(text, previous), lines), below];
  const top = lineStart(text, start);
  return [splice(text, top, top, [...lines, ''].join(newlineAt(text, top))), below];
}

/** Gives a value to a key that has none, or to an empty document. */
export function fill(text: string, { node, parent, entry }: Slot, value: Json): string[] {
  const [start, end] = node?.range ?? [entry?.key.range[1] ?? text.length, entry?.key.range[1] ?? text.length];
  if (!parent) {
    const kept = splice(text, start, end, '');
    const newline = newlineAt(kept, 0);
    const opening = kept === '' || kept.endsWith('\n') ? '' : newline;
    return [kept + opening + [...renderBlock(value, styleOf(text)), ''].join(newline)];
  }
  const afterColon = backOverSpace(text, start);
  if (typeof value !== 'object' || parent.flow || !entry) {
    const source = renderFlow(value, isJson(text, parent));
    if (start < end) return [splice(text, start, end, source)];
    return [splice(text, afterColon, afterColon, `${node ? '' : ':'} ${source}`)];
  }
  const style = styleOf(text);
  const column = columnOf(text, entryStart(text, entry)) + indentUnderKey(value, style);
  const emptied = start < end ? splice(text, afterColon, end, '') : text;
  return [linesAfter(emptied, afterColon, indented(renderBlock(value, style), column))];
}

/** Takes an entry out of a map. A comment on its line stays. */
export function dropFrom(text: string, map: Collection, entry: Entry): string[] {
  const [start, end] = [entryStart(text, entry), entryEnd(text, entry)];
  const following = text.slice(end);
  const toNextWord = end + following.length - following.trimStart().length;
  if (map.flow) {
    const comma = /^\s*,\s*/.exec(following);
    return [splice(text, comma ? start : backOverSpace(text, start) - 1, end + (comma?.[0].length ?? 0), '')];
  }
  if (toNextWord < lineEnd(text, end) || !startsLine(text, start)) return [splice(text, start, toNextWord, '')];
  return [splice(text, lineEnd(text, Math.max(0, lineStart(text, start) - 1)), lineEnd(text, end), '')];
}

export function renameIn(text: string, { key }: Entry, name: string): string[] {
  const [start, end] = key.range;
  return isScalar(key) ? [splice(text, start, end, text.slice(start, end).replace(key.source, name))] : [];
}
