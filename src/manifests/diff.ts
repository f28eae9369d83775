import { structuredPatch } from 'diff';
import type { FileChange } from '../domain/common/files.js';
import { truncate } from '../domain/common/text.js';
import { maskCarriedOver } from './mask.js';
import { decode } from './yaml/encoding.js';

const MAX_LENGTH = 64 * 1024;
const MAX_LINE = 1000;
const MAX_CHANGED_LINES = 2000;

function linesOf({ path, before, after }: FileChange, images: string[]): string[] {
  const [old, next] = maskCarriedOver(path, before ? decode(before).text : '', decode(after).text, images);
  const patch = structuredPatch(path, path, old, next, '', '', { context: 3, maxEditLength: MAX_CHANGED_LINES });
  const range = (start: number, count: number): string =>
    count === 1 ? String(start) : `${count === 0 ? start - 1 : start},${count}`;
  const hunks = patch?.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
    ...lines.map((line) => truncate(line, MAX_LINE)),
  ]);
  return [
    `diff --git a/${path} b/${path}`,
    ...(before ? [`--- a/${path}`] : ['new file mode 100644', '--- /dev/null']),
    `+++ b/${path}`,
    ...(hunks ?? [`… more than ${MAX_CHANGED_LINES} lines change`]),
  ];
}

/** As `git diff` prints it, cut short where it would not fit in a workflow's result. `images` are those that were written. */
export function unifiedDiff(changes: FileChange[], images: string[] = []): string {
  const diff = changes.flatMap((change) => linesOf(change, images).map((line) => `${line}\n`)).join('');
  if (diff.length <= MAX_LENGTH) return diff;
  return `${diff.slice(0, diff.lastIndexOf('\n', MAX_LENGTH) + 1)}… the rest of the diff is left out\n`;
}
