// New YAML, in the style of the file that it is added to.
import type { Json } from './data.js';
import { writeScalar } from './scalars.js';

export interface Style {
  /** Of a map under a key. */
  mapIndent: number;
  /** Of a list under a key; often 0. */
  listIndent: number;
}

export function styleOf(text: string): Style {
  const under = (first: string): number | undefined => {
    const [, , more] = new RegExp(`^( *)[^\\s#-][^\\n#]*: *\\r?\\n\\1${first}`, 'm').exec(text) ?? [];
    return more?.length;
  };
  const mapIndent = under('( +)[^\\s#-]') ?? 2;
  return { mapIndent, listIndent: under('( *)- ') ?? mapIndent };
}

export function renderFlow(value: Json, json: boolean): string {
  if (typeof value === 'boolean') return String(value);
  if (typeof value === 'string') return json ? JSON.stringify(value) : writeScalar(value);
  if (Array.isArray(value)) return `[${value.map((item) => renderFlow(item, json)).join(', ')}]`;
  const entries = Object.entries(value).map(([key, item]) => `${renderFlow(key, json)}: ${renderFlow(item, json)}`);
  return `{${entries.join(', ')}}`;
}

export const indented = (lines: string[], by: number): string[] => lines.map((line) => ' '.repeat(by) + line);

export const indentUnderKey = (value: Json, style: Style): number =>
  Array.isArray(value) ? style.listIndent : style.mapIndent;

export function renderBlock(value: Json, style: Style): string[] {
  if (typeof value !== 'object') return [renderFlow(value, false)];
  if (Array.isArray(value)) {
    return value.flatMap((item) => renderBlock(item, style).map((line, index) => (index === 0 ? '- ' : '  ') + line));
  }
  return Object.entries(value).flatMap(([key, item]) =>
    typeof item === 'object'
      ? [`${writeScalar(key)}:`, ...indented(renderBlock(item, style), indentUnderKey(item, style))]
      : [`${writeScalar(key)}: ${renderFlow(item, false)}`],
  );
}
