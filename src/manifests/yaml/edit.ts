// Edits that change the fewest bytes, and are parsed again before they are accepted.
import { isDeepStrictEqual } from 'node:util';
import { isCollection, isScalar } from 'yaml';
import { at, type Data, type Difference, differences, fromJson, type Json, type Path, withValue } from './data.js';
import { YamlError } from './documents.js';
import { parseYaml, type YamlFile } from './file.js';
import { formatKey } from './key-path.js';
import { replaceScalar } from './replace.js';
import { addTo, dropFrom, fill, isJson, renameIn } from './splices.js';

function parseIfAsIntended(text: string, original: YamlFile, intended: Difference[]): YamlFile | undefined {
  let edited: YamlFile;
  try {
    edited = parseYaml(text);
  } catch (error) {
    if (error instanceof YamlError) return undefined;
    throw error;
  }
  const actual = differences(original.data, edited.data);
  const complete = intended.every((one) => actual.some((other) => isDeepStrictEqual(one, other)));
  // An alias repeats a change elsewhere, which is what it is there for.
  const hasOnlyRepeats = actual.every(({ change }) => intended.some((one) => isDeepStrictEqual(one.change, change)));
  return complete && (original.hasAliases ? hasOnlyRepeats : actual.length === intended.length) ? edited : undefined;
}

function firstCorrectEdit(file: YamlFile, path: Path, expected: Data, proposals: string[]): YamlFile {
  const intended = differences(file.data, expected);
  for (const text of proposals) {
    const edited = parseIfAsIntended(text, file, intended);
    if (edited) return edited;
  }
  throw new YamlError(`has ${formatKey(path.slice(1))} in a form that cannot be edited without changing other values`);
}

/** The value at `path`, which may lead on into YAML that is held in a string. */
export function valueAt(data: Data | undefined, path: Path): Data | undefined {
  return path.reduce((found, key) => at(typeof found === 'string' ? parseYaml(found).data[0] : found, [key]), data);
}

/** Applies `edit` to the YAML inside a string, if that is where `path` leads. */
function inString(file: YamlFile, path: Path, edit: (inner: YamlFile, path: Path) => YamlFile): YamlFile | undefined {
  const { rest } = file.locate(path);
  const outer = path.slice(0, path.length - rest.length);
  const innerText = at(file.data, outer);
  if (rest.length === 0 || typeof innerText !== 'string') return undefined;
  return setExactly(file, outer, edit(parseYaml(innerText), [0, ...rest]).text, false);
}

const nest = (path: Path, value: Json): Json =>
  path.reduceRight<Json>((inner, key) => (typeof key === 'number' ? [inner] : { [key]: inner }), value);

function setExactly(file: YamlFile, path: Path, value: Json, detach: boolean): YamlFile {
  const { text, data } = file;
  if (isDeepStrictEqual(at(data, path), fromJson(value))) return file;
  const { slot, rest } = file.locate(path);
  const { node, parent } = slot;
  const propose = (): string[] => {
    if (detach && slot.inherited && parent && rest.length === 0)
      return addTo(text, parent, nest(path.slice(-1), value));
    if (at(data, path.slice(0, path.length - rest.length)) === null) return fill(text, slot, nest(rest, value));
    if (isCollection(node)) return rest.length > 0 ? addTo(text, node, nest(rest, value)) : [];
    if (!isScalar(node) || typeof value === 'object') return [];
    if (typeof value === 'boolean') return fill(text, slot, value);
    // Under a tag such as !!float, no spelling would be read as a string.
    return node.tag && !node.tag.endsWith(':str') ? [] : replaceScalar(text, node, value, isJson(text, parent));
  };
  return firstCorrectEdit(file, path, withValue(data, path, fromJson(value)), propose());
}

/**
 * Sets a value, adding the keys that are missing; the index just past a list's end appends.
 * An alias is followed to its anchor, and so is a merge key unless `detach` asks for a key of the map's own.
 */
export function setValue(file: YamlFile, path: Path, value: Json, detach = false): YamlFile {
  const nested = inString(file, path, (inner, innerPath) => setValue(inner, innerPath, value, detach));
  if (nested) return nested;
  const old = at(file.data, path);
  // A block scalar's value ends in a line break, which stays.
  const ending = typeof old === 'string' && old.trim() && old.endsWith('\n') ? old.slice(old.trimEnd().length) : '';
  return setExactly(file, path, typeof value === 'string' ? value + ending : value, detach);
}

/** Removes a key, or gives it another name in the same place. One that a merge key brings is emptied instead. */
export function removeKey(file: YamlFile, path: Path, renameTo?: string): YamlFile {
  const { slot, rest } = file.locate(path);
  if (rest.length > 0 || !slot.entry || !slot.parent) return file;
  if (slot.inherited) return setValue(file, path, '', true);
  const without = withValue(file.data, path, undefined);
  if (!renameTo) return firstCorrectEdit(file, path, without, dropFrom(file.text, slot.parent, slot.entry));
  const renamed = withValue(without, [...path.slice(0, -1), renameTo], at(file.data, path));
  return firstCorrectEdit(file, path, renamed, renameIn(file.text, slot.entry, renameTo));
}
