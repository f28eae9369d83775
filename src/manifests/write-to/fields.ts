// The keys that `slipway/write-to` names, found in their files.
import { isDeepStrictEqual } from 'node:util';
import { REPOSITORY_SETTINGS } from '../../domain/common/files.js';
import { splitImage } from '../../domain/common/image.js';
import { containerImages, nestedYaml } from '../containers.js';
import { imageValues } from '../helm/image-values.js';
import type { FoundImage, Scope } from '../place.js';
import { cannotWrite, type Doc } from '../repo.js';
import { describeTarget, whyNotABranch } from '../revisions.js';
import { versionOf } from '../version.js';
import { childrenOf, type Path, textAt } from '../yaml/data.js';
import { parseYaml } from '../yaml/file.js';
import type { WriteTo } from './annotation.js';
import { type Field, resolveKey, warnOfNewKey } from './field.js';
import { documentsToSearch } from './own-documents.js';
import { envField, templateFields } from './text-fields.js';
import { isEnvFile, isTemplate, valueIn, yamlOrNothing } from './text-files.js';

export function yamlField(doc: Doc, path: Path, where: string): Field {
  return {
    doc,
    path,
    where,
    name: String(path.at(-1)),
    read: () => textAt(doc.get(path)) ?? '',
    write: (text) => doc.set(path, text),
  };
}

/** Undefined if the key leads through a scalar, or to a numbered item that is not there. */
function newField(
  scope: Scope,
  doc: Doc,
  entry: WriteTo,
  { path, missing }: ReturnType<typeof resolveKey>,
): Field | undefined {
  const found = doc.get(path);
  const parent = typeof found === 'string' ? nestedYaml(found) : (found ?? null);
  const fits = parent === null || (typeof missing[0] === 'object' ? Array.isArray(parent) : parent instanceof Map);
  if (!fits || missing.some((step) => typeof step === 'number') || typeof missing.at(-1) === 'object') return undefined;
  const steps = missing.map((step, depth) =>
    typeof step !== 'object' ? step : depth === 0 ? childrenOf(parent).length : 0,
  );
  const field = yamlField(doc, [...path, ...steps], entry.where);
  const write = (text: string): void => {
    warnOfNewKey(scope, entry);
    for (const [depth, step] of missing.entries())
      if (typeof step === 'object') doc.set([...path, ...steps.slice(0, depth + 1), step.field], step.equals);
    field.write(text);
  };
  return { ...field, write };
}

async function fileOf(scope: Scope, { targets, file, where }: WriteTo): Promise<Doc> {
  const searched: string[] = [];
  for (const target of targets.toSorted(
    (one, other) => Number(!!whyNotABranch(one)) - Number(!!whyNotABranch(other)),
  )) {
    const doc = await (await scope.open(target.repoURL, target.branch))?.doc(file);
    if (doc?.exists) return doc;
    searched.push(describeTarget(target) + (doc ? '' : `, which is not in ${REPOSITORY_SETTINGS}`));
  }
  throw cannotWrite(
    `slipway/write-to names ${where}, but that file is not in ${searched.join(' or ') || 'any git source of the app'}. Give its path from the repository's root, after REPO_URL// if it is in another repository.`,
  );
}

function fieldInYaml(scope: Scope, doc: Doc, entry: WriteTo): Field {
  const documents = doc.data.length > 0 ? documentsToSearch(scope.app, doc.data) : [0];
  const all = documents.map((document) => resolveKey((path) => doc.get(path), document, entry.key));
  const existing = all.filter(({ missing }) => missing.length === 0);
  const possible = existing.length > 0 ? existing : all.filter(({ path }) => doc.data.length <= 1 || doc.get(path));
  const named = possible.filter(
    ({ path }) => textAt(doc.data, path[0] ?? 0, 'metadata', 'name') === scope.app.metadata.name,
  );
  const [found, ...more] = possible.length > 1 && named.length > 0 ? named : possible;
  const problem = `slipway/write-to names ${entry.where}, but`;
  if (!found || found.missing.length > 0) {
    const added = found && more.length === 0 ? newField(scope, doc, entry, found) : undefined;
    if (added) return added;
    throw cannotWrite(
      `${problem} the file has no such key, and no clear place for it: add the key, or correct the annotation.`,
    );
  }
  if (more.length > 0) throw cannotWrite(`${problem} several documents there have that key: split the file.`);
  const value = doc.get(found.path);
  if (typeof value === 'object' && value !== null) {
    throw cannotWrite(`${problem} that is a map or a list: name the key that holds the tag.`);
  }
  return yamlField(doc, found.path, entry.where);
}

/** Whether a template is YAML as it stands, with a value at the key that no action computes. */
function hasPlainValueAt({ app }: Scope, doc: Doc, { key }: WriteTo): boolean {
  const documents = yamlOrNothing(doc.text)?.data ?? [];
  return documentsToSearch(app, documents).some((document) => {
    const { path, missing } = resolveKey((one) => valueIn(documents, one), document, key);
    const value = missing.length === 0 ? valueIn(documents, path) : undefined;
    return value === null || (typeof value === 'string' && !value.includes('{{'));
  });
}

export async function fieldsOf(scope: Scope, entry: WriteTo): Promise<Field[]> {
  const doc = await fileOf(scope, entry);
  if (isEnvFile(doc)) return [envField(scope, doc, entry)];
  const needsMask = isTemplate(doc) && !hasPlainValueAt(scope, doc, entry);
  return needsMask ? templateFields(scope, doc, entry) : [fieldInYaml(scope, doc, entry)];
}

/** The other images in the same files, which an alias could tie to a named field. */
export function otherImages(fields: Field[]): FoundImage[] {
  const roots = fields.flatMap(({ doc, path = [] }) => {
    const prefixes = path.map((_, depth) => path.slice(0, depth + 1)).slice(0, -1);
    return prefixes
      .filter((prefix) => prefix.length === 1 || typeof doc.get(prefix) === 'string')
      .map((root) => ({ doc, root }));
  });
  return roots.flatMap(({ doc, root }) => {
    const value = doc.get(root) ?? null;
    const data = typeof value === 'string' ? (parseYaml(value).data[0] ?? null) : value;
    return [
      ...imageValues(data).map(({ names, version, tagKey }) => ({ names, version, key: tagKey })),
      ...containerImages([data]).map(({ image, path }) => ({
        names: [splitImage(image).name],
        version: versionOf(image),
        key: path.slice(1),
      })),
    ]
      .filter(
        ({ key }) => !fields.some((field) => field.doc === doc && isDeepStrictEqual(field.path, [...root, ...key])),
      )
      .map(({ names, version }) => ({ names, version, where: doc.path }));
  });
}
