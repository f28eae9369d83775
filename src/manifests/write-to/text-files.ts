// Values in files that are not YAML: Helm templates and `.env` files.
import { isScalar } from 'yaml';
import { sameRepository } from '../../domain/common/image.js';
import { nestedYaml } from '../containers.js';
import type { Doc } from '../repo.js';
import { at, type Data, type Path } from '../yaml/data.js';
import { YamlError } from '../yaml/documents.js';
import { parseYaml, type YamlFile } from '../yaml/file.js';

export type Range = [start: number, end: number];

const ACTION = /\{\{.*?\}\}/gs;
const MASK = '\u00a7';

export const isTemplate = ({ path, text }: Doc): boolean => /(^|\/)templates\//.test(path) && text.includes('{{');
export const isEnvFile = ({ path }: Doc): boolean =>
  /(^|[/.])env(\.[\w-]+)?$|\.properties$/.test(path) && !/\.(ya?ml|json)$/.test(path);

export function envValues(text: string): { key: string; value: string; range: Range }[] {
  return [...text.matchAll(/^([ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*["']?)([^\s"'#]*)/gm)].map((match) => {
    const [, head = '', key = '', value = ''] = match;
    return { key, value, range: [match.index + head.length, match.index + head.length + value.length] };
  });
}

/** A template as YAML, each character where it was: a line of actions is blank, and any other action is a word. */
export function maskedYaml(text: string): YamlFile | undefined {
  const masked = text
    .replace(ACTION, (action) => action.replace(/[^\r\n]/g, MASK))
    .replace(new RegExp(`^[ \\t${MASK}]+(?=\\r?$)`, 'gm'), (line) => ' '.repeat(line.length));
  return yamlOrNothing(masked);
}

export function yamlOrNothing(text: string): YamlFile | undefined {
  try {
    return parseYaml(text);
  } catch (error) {
    if (error instanceof YamlError) return undefined;
    throw error;
  }
}

/** Follows `path` into YAML that a string holds, too. */
export function valueIn(documents: Data[] | undefined, path: Path): Data | undefined {
  const step = (data: Data | undefined, key: Path[number]): Data | undefined =>
    at(typeof data === 'string' ? nestedYaml(data) : data, [key]);
  return path.reduce<Data | undefined>(step, documents);
}

export const hasAction = (maskedValue: string): boolean => maskedValue.includes(MASK);

/** What a value spells out between its actions, masked or not. */
export const literalParts = (value: string): string[] => value.replace(ACTION, MASK).split(MASK);

/** The version that a template writes out after a computed name, as in `{{ .Values.repository }}:1.4.1`. */
export function versionAfterAction(template: string, path: Path): Range | undefined {
  const masked = maskedYaml(template);
  const { slot, rest } = masked?.locate(path) ?? {};
  if (!masked || rest?.length || !isScalar(slot?.node)) return undefined;
  const [start, end] = slot.node.range;
  const value = masked.text.slice(start, end).replace(/["']$/, '');
  const version = /^[^:]*:(\w[\w.-]*(?:@\w+:\w+)?)$/.exec(value.slice(value.lastIndexOf(MASK)))?.[1];
  return version ? [start + value.length - version.length, start + value.length] : undefined;
}

/** Where the text spells out the image with a version. */
export function literalsOf(text: string, image: string): Range[] {
  return [...text.matchAll(/\w[\w./:@-]*/g)]
    .filter(([word]) => /[:@][^/]+$/.test(word) && sameRepository(word, image))
    .map(({ index, 0: word }) => [index, index + word.length]);
}
