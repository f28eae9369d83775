// The values that `slipway/write-to` names in Helm templates and `.env` files.
import { sameRepository } from '../../domain/common/image.js';
import type { Scope } from '../place.js';
import { cannotWrite, type Doc, readingYaml } from '../repo.js';
import { type Data, type Path, textAt } from '../yaml/data.js';
import { setValue } from '../yaml/edit.js';
import { changedPart } from '../yaml/replace.js';
import type { WriteTo } from './annotation.js';
import { type Field, resolveKey, warnOfNewKey } from './field.js';
import { documentsToSearch } from './own-documents.js';
import { envValues, hasAction, literalsOf, maskedYaml, type Range, valueIn, versionAfterAction } from './text-files.js';

const APPLICATION_KIND = /^\s*kind:\s*["']?Application\b/gm;

/** `find` runs for each use, since an edit moves what follows it. */
function textField(doc: Doc, { key, where }: WriteTo, find: () => Range | undefined): Field {
  const range = (): Range => find() ?? [doc.text.length, doc.text.length];
  return {
    doc,
    where,
    name: String(key.at(-1)),
    read: () => doc.text.slice(...range()),
    write: (text) => doc.replaceText(range(), text),
  };
}

export function envField(scope: Scope, doc: Doc, entry: WriteTo): Field {
  const name = entry.key.join('.');
  const find = (): Range | undefined => envValues(doc.text).findLast(({ key }) => key === name)?.range;
  const field = textField(doc, entry, find);
  if (find()) return field;
  const newline = doc.text.includes('\r\n') ? '\r\n' : '\n';
  const write = (text: string): void => {
    warnOfNewKey(scope, entry);
    field.write(`${/[^\n]$/.test(doc.text) ? newline : ''}${name}=${text}${newline}`);
  };
  return { ...field, write };
}

/** Edits the template's masked text, which is YAML, and carries the changed characters over. */
function literalField(doc: Doc, { key, where }: WriteTo, path: Path): Field {
  function write(text: string): void {
    const masked = maskedYaml(doc.text);
    if (!masked) return;
    const { from, to, replacement } = changedPart(
      masked.text,
      readingYaml(doc.path, () => setValue(masked, path, text)).text,
    );
    doc.replaceText([from, to], replacement);
  }
  return { doc, where, name: String(key.at(-1)), read: () => textAt(maskedValue(doc, path)) ?? '', write };
}

const maskedValue = (doc: Doc, path: Path): Data | undefined => valueIn(maskedYaml(doc.text)?.data, path);

function fieldsAtKey(scope: Scope, doc: Doc, entry: WriteTo): Field[] {
  return documentsToSearch(scope.app, maskedYaml(doc.text)?.data ?? []).flatMap((document) => {
    const { path, missing } = resolveKey((one) => maskedValue(doc, one), document, entry.key);
    const value = missing.length === 0 ? textAt(maskedValue(doc, path)) : undefined;
    if (!value) return [];
    if (!hasAction(value)) return literalField(doc, entry, path);
    const find = (): Range | undefined => versionAfterAction(doc.text, path);
    return find() ? textField(doc, entry, find) : [];
  });
}

/** Where the key cannot be followed through a template's actions, every literal of the image is taken. */
export function templateFields(scope: Scope, doc: Doc, entry: WriteTo): Field[] {
  const atKey = fieldsAtKey(scope, doc, entry);
  const ofImage = atKey.filter((field) => sameRepository(field.read(), entry.image));
  const literals = (): Range[] => literalsOf(doc.text, entry.image);
  const anywhere = literals().map((_, index) => textField(doc, entry, () => literals()[index]));
  const fields = [ofImage, atKey, anywhere].find((some) => some.length > 0);
  const applications = doc.text.match(APPLICATION_KIND) ?? [];
  const mayBeAnotherApps = fields === anywhere ? applications.length > 1 : applications.length > 0 && atKey.length > 1;
  if (fields && mayBeAnotherApps) {
    throw cannotWrite(
      `slipway/write-to names ${entry.where}, but that template makes several Applications, and this one's version cannot be told from theirs: split the file.`,
    );
  }
  if (fields) return fields;
  const where = applications.length > 1 ? 'for this one of its several Applications' : 'there';
  throw cannotWrite(
    `slipway/write-to names ${entry.where}, but that template does not spell out a version of ${entry.image} ${where}: name the value that it reads, in its own file.`,
  );
}
