// The places that `slipway/write-to` names.
import { isDeepStrictEqual } from 'node:util';
import { quoted } from '../domain/errors.js';
import { formatImage, sameRepository, splitImage } from '../domain/image.js';
import { containerImages } from './containers.js';
import { imageValues } from './helm/image-values.js';
import type { Place, Scope, Sighting } from './place.js';
import { cannotWrite, type Doc } from './repo.js';
import { describeTarget, whyPinned } from './revisions.js';
import { changedFields, type Fields, versionIn, versionOf, withVersion } from './version.js';
import type { WriteTo } from './write-to-annotation.js';
import { childrenOf, type Path, textAt } from './yaml/data.js';
import { parseYaml } from './yaml/file.js';
import type { Step } from './yaml/key-path.js';

interface Field {
  doc: Doc;
  path: Path;
  where: string;
}

function follow(doc: Doc, document: number, key: Step[]): Path | undefined {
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
  for (const target of targets.toSorted((one, other) => Number(!!whyPinned(one)) - Number(!!whyPinned(other)))) {
    const doc = await (await scope.open(target.repoURL, target.branch))?.doc(file);
    if (doc?.exists) return doc;
    searched.push(describeTarget(target) + (doc ? '' : ", which is not in the worker's SLIPWAY_GIT_URL"));
  }
  throw cannotWrite(
    `slipway/write-to names ${where}, but that file is not in ${searched.join(' or ') || 'any git source of the app'}. Give its path from the repository's root, after REPO_URL// if it is in another repository.`,
  );
}

async function fieldOf(scope: Scope, entry: WriteTo): Promise<Field> {
  const doc = await fileOf(scope, entry);
  const paths = doc.data.map((_, document) => follow(doc, document, entry.key)).filter((path) => path !== undefined);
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

const textOf = ({ doc, path }: Field): string => textAt(doc.get(path)) ?? '';

function set(field: Field, value: string): void {
  const { doc, path } = field;
  const pinned = whyPinned(doc.repo.target);
  if (pinned) throw cannotWrite(`Cannot write ${field.where}: ${pinned}. Add ?ref=BRANCH to the file's name.`);
  doc.set(path, value);
}

/** A field that holds the name too, perhaps as Kustomize's `old=name:tag`. */
function wholePlace(scope: Scope, image: string, field: Field): Place {
  const text = textOf(field);
  const start = text.indexOf('=') + 1;
  const current = text.slice(start);
  // The registry may be in another key.
  const fits = sameRepository(current, image, scope.registryProxy) || image.endsWith(`/${splitImage(current).name}`);
  return {
    names: [image],
    version: fits ? versionOf(current) : {},
    where: field.where,
    repo: field.doc.repo,
    async write(wanted) {
      if (fits) return set(field, text.slice(0, start) + withVersion(current, wanted));
      throw cannotWrite(
        `Cannot write ${formatImage(wanted)}: ${field.where} holds ${quoted(text)}, which is neither a tag nor that image. Correct the annotation slipway/write-to.`,
      );
    },
  };
}

function splitPlace(image: string, named: Field, tag: Field | undefined, digest: Field | undefined): Place {
  const now: Fields = { tag: tag && textOf(tag), digest: digest && textOf(digest) };
  return {
    names: [image],
    version: versionIn(now),
    where: named.where,
    repo: named.doc.repo,
    async write(wanted) {
      const next = changedFields(now, wanted, named.where);
      if (next.tag !== undefined && tag) set(tag, next.tag);
      if (next.digest !== undefined && digest) set(digest, next.digest);
    },
  };
}

/** A digest beside the named tag would win over it, so it is part of the place. */
function digestBeside(tag: Field): Field | undefined {
  const path = [...tag.path.slice(0, -1), 'digest'];
  return /tag$/i.test(String(tag.path.at(-1))) && tag.doc.get(path) !== undefined ? { ...tag, path } : undefined;
}

/** The other images in the same files, which an alias could tie to a named field. */
function bystanders(fields: Field[]): Sighting[] {
  const roots = fields.flatMap(({ doc, path }) => {
    const ways = path.map((_, depth) => path.slice(0, depth + 1)).slice(0, -1);
    return ways.filter((way) => way.length === 1 || typeof doc.get(way) === 'string').map((root) => ({ doc, root }));
  });
  return roots.flatMap(({ doc, root }) => {
    const held = doc.get(root) ?? null;
    const data = typeof held === 'string' ? (parseYaml(held).data[0] ?? null) : held;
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

export async function writeToPlaces(
  scope: Scope,
  entries: WriteTo[],
): Promise<{ places: Place[]; bystanders: Sighting[] }> {
  const places: Place[] = [];
  const all: Field[] = [];
  for (const image of new Set(entries.map((entry) => entry.image))) {
    const fields: Field[] = [];
    for (const entry of entries.filter((one) => one.image === image)) fields.push(await fieldOf(scope, entry));
    const isWhole = (field: Field): boolean =>
      /[:/]/.test(textOf(field).replace(/@?sha\d+:\w+$/, '')) ||
      (sameRepository(splitImage(textOf(field)).name, image) && /image/i.test(String(field.path.at(-1))));
    const isDigestField = ({ path }: Field): boolean => /digest$/i.test(String(path.at(-1)));
    const parts = fields.filter((field) => !isWhole(field));
    const [digests, tags] = [parts.filter(isDigestField), parts.filter((field) => !isDigestField(field))];
    places.push(
      ...fields.filter(isWhole).map((field) => wholePlace(scope, image, field)),
      ...tags.map((tag, index) => splitPlace(image, tag, tag, digests[index] ?? digestBeside(tag))),
      ...digests.slice(tags.length).map((digest) => splitPlace(image, digest, undefined, digest)),
    );
    all.push(...fields);
  }
  return { places, bystanders: bystanders(all) };
}
