import type { Scalar } from 'yaml';
import { writeScalar } from './scalars.js';
import { lineStart, newlineAt, splice } from './text.js';

/** The range of `before` that differs from `after`, and what takes its place. */
export function changedPart(before: string, after: string): { from: number; to: number; replacement: string } {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  // The end first, so that an added line is seen to start at the end of the line above.
  while (tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  while (head < shorter - tail && before[head] === after[head]) head++;
  return { from: head, to: before.length - tail, replacement: after.slice(head, after.length - tail) };
}

/** Each line of a `|` block is one line of its value, so offsets carry over exactly. */
function inLiteral(text: string, bodyStart: number, before: string, after: string): string {
  const { from, to, replacement } = changedPart(before, after);
  const spaces = (lines: string): number => /^( *)\S/m.exec(lines)?.[1]?.length ?? 0;
  const indent = spaces(text.slice(bodyStart)) - spaces(before);
  const inText = (offset: number): number => {
    const linesAbove = before.slice(0, offset).split('\n').length - 1;
    let start = bodyStart;
    for (let line = 0; line < linesAbove; line++) start = text.indexOf('\n', start) + 1;
    return start + indent + offset - lineStart(before, offset);
  };
  const newline = newlineAt(text, bodyStart) + ' '.repeat(Math.max(0, indent));
  return splice(text, inText(from), inText(to), replacement.replaceAll('\n', newline));
}

/** Escapes and folding move offsets, but the n-th occurrence of a word in the value is the n-th in its source. */
function byOccurrence(
  text: string,
  bodyStart: number,
  before: string,
  after: string,
  escape: (text: string) => string,
): string {
  const part = changedPart(before, after);
  let { from } = part;
  while (/[\w.-]/.test(before[from - 1] ?? '') || (from === part.to && from > 0)) from--;
  const [old, replacement] = [escape(before.slice(from, part.to)), before.slice(from, part.from) + part.replacement];
  let offset = text.indexOf(old, bodyStart);
  const earlier = escape(before.slice(0, from)).split(old).length - 1;
  for (let seen = 0; seen < earlier && offset >= 0; seen++) offset = text.indexOf(old, offset + old.length);
  return offset < 0 ? text : splice(text, offset, offset + old.length, escape(replacement));
}

const inDoubleQuotes = (text: string): string => JSON.stringify(text).slice(1, -1);
const inSingleQuotes = (text: string): string => text.replaceAll("'", "''");

/** Texts in which the scalar may have become `value`, those that keep most of its spelling first. */
export function replaceScalar(text: string, node: Scalar.Parsed, value: string, json: boolean): string[] {
  const [start, end] = node.range;
  const whole = (source: string): string => splice(text, start, end, source);
  const blockStart = text.indexOf('\n', start) + 1;
  switch (node.type) {
    case 'BLOCK_LITERAL':
      return [inLiteral(text, blockStart, node.source, value)];
    case 'BLOCK_FOLDED':
      return [byOccurrence(text, blockStart, node.source, value, (same) => same)];
    case 'QUOTE_DOUBLE':
      return [byOccurrence(text, start + 1, node.source, value, inDoubleQuotes), whole(JSON.stringify(value))];
    case 'QUOTE_SINGLE':
      return [
        byOccurrence(text, start + 1, node.source, value, inSingleQuotes),
        whole(`'${inSingleQuotes(value)}'`),
        whole(JSON.stringify(value)),
      ];
    default:
      // Several words are a string to every parser, and so is a URL.
      return [
        ...(/ |:\/\//.test(value) ? [whole(value)] : []),
        whole(json ? JSON.stringify(value) : writeScalar(value)),
      ];
  }
}
