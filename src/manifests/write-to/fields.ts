// The keys that `slipway/write-to` names, found in their files.
import { isDeepStrictEqual } from 'node:util';
import { REPOSITORY_SETTINGS } from '../../domain/common/files.js';
import { splitImage } from '../../domain/common/image.js';
import { containerImages } from '../containers.js';
import { imageValues } from '../helm/image-values.js';
import type { FoundImage, Scope } from '../place.js';
import { cannotWrite, type Doc } from '../repo.js';
import { describeTarget, whyNotABranch } from '../revisions.js';
import { versionOf } from '../version.js';
import { childrenOf, type Path, textAt } from '../yaml/data.js';
import { parseYaml } from '../yaml/file.js';
import type { Step } from '../yaml/key-path.js';
import type { WriteTo } from './annotation.js';

export interface Field {
  doc: Doc;
  path: Path;
  where: string;
}

function resolveKey(doc: Doc, document: number, key: Step[]): Path | undefined {
  const path: (string | number)[] = [document];
  for (const step of key) {
    const items = (): number[] => childrenOf(doc.get(path)).map((_, index) => index);
    const picked =
      typeof step === 'object' ? items().find((index) => doc.get([...path, index, step.field]) === step.equals) : step;
    if (picked === undefined) return undefined;
    path.push(picked);
  }
  return doc.get(path) === undefined ? undefined : path;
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

export async function fieldOf(scope: Scope, entry: WriteTo): Promise<Field> {
  const doc = await fileOf(scope, entry);
  const paths = doc.data
    .map((_, document) => resolveKey(doc, document, entry.key))
    .filter((path) => path !== undefined);
  const named = paths.filter((path) => textAt(doc.data, path[0] ?? 0, 'metadata', 'name') === scope.app.metadata.name);
  const [path, ...more] = paths.length > 1 && named.length > 0 ? named : paths;
  const problem = `slipway/write-to names ${entry.where}, but`;
  if (!path) throw cannotWrite(`${problem} the file has no such key: add the key, or correct the annotation.`);
  if (more.length > 0) throw cannotWrite(`${problem} several documents there have that key: split the file.`);
  const value = doc.get(path);
  if (typeof value === 'object' && value !== null) {
    throw cannotWrite(`${problem} that is a map or a list: name the key that holds the tag.`);
  }
  return { doc, path, where: entry.where };
}

/** The other images in the same files, which an alias could tie to a named field. */
export function otherImages(fields: Field[]): FoundImage[] {
  const roots = fields.flatMap(({ doc, path }) => {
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
