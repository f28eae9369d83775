// An override file holds a copy of all the Application's Helm parameters, secrets among them, which no diff may show.
import { isMap, isNode, isScalar, isSeq, parseDocument } from 'yaml';
import { splitImage } from '../domain/common/image.js';
import { beforeParsing } from '../threads/budget.js';
import { PARAMETERS } from './override-file.js';

const OVERRIDE_FILE = /(^|\/)\.argocd-source[^/]*\.yaml$/;
const MASK = '"(hidden)"';

interface Parameter {
  name: unknown;
  value: string;
  start: number;
  end: number;
}

function parametersIn(text: string): Parameter[] {
  beforeParsing(text.length);
  const list = parseDocument(text, { schema: 'failsafe' }).getIn(PARAMETERS, true);
  return (isSeq(list) ? list.items : []).filter(isMap).flatMap((item) => {
    const node: unknown = item.get('value', true);
    if (!isNode(node) || !node.range) return [];
    const [start, end] = node.range;
    const written = text.slice(start, end).trimEnd();
    const value = isScalar(node) ? String(node.value) : written;
    return { name: item.get('name'), value, start, end: start + written.length };
  });
}

function isVersionOf(image: string, value: string): boolean {
  const { name, tag, digest } = splitImage(image);
  const spellings = [image, image.slice(name.length + 1), tag, digest, digest?.split(':')[1]];
  return spellings.includes(value);
}

/** The texts of a file before and after a write of `images`, without the value of any parameter that the write did not set. */
export function maskCarriedOver(path: string, before: string, after: string, images: string[]): [string, string] {
  if (!OVERRIDE_FILE.test(path)) return [before, after];
  const [old, next] = [parametersIn(before), parametersIn(after)];
  function wasSet({ name, value }: Parameter): boolean {
    const namesakes = old.filter((previous) => previous.name === name);
    const hasChanged = namesakes.length > 0 && namesakes.every((previous) => previous.value !== value);
    return hasChanged || images.some((image) => isVersionOf(image, value));
  }
  const shown = new Set(next.filter(wasSet).map(({ name }) => name));
  const masked = (text: string, parameters: Parameter[]): string =>
    parameters
      .filter(({ name, value }) => value !== '' && !shown.has(name))
      .reduceRight((result, { start, end }) => result.slice(0, start) + MASK + result.slice(end), text);
  return [masked(before, old), masked(after, next)];
}
