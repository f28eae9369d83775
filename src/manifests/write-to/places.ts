// The places that `slipway/write-to` names.
import { formatImage, sameRepository, splitImage } from '../../domain/common/image.js';
import type { Place, Scope, Sighting } from '../place.js';
import { cannotWrite } from '../repo.js';
import { whyPinned } from '../revisions.js';
import { changedFields, digestKeyIn, type Fields, omittedFrom, versionIn, versionOf, withVersion } from '../version.js';
import { type Path, textAt } from '../yaml/data.js';
import type { WriteTo } from './annotation.js';
import { bystanders, type Field, fieldOf } from './fields.js';

const keyOf = ({ path }: Field): string => String(path.at(-1));

/** What stays in front of the value, as in `TAG=v1`, `--set image.tag=v1` and Kustomize's `old=name:tag`. */
function split({ doc, path }: Field): [lead: string, value: string] {
  const text = textAt(doc.get(path)) ?? '';
  const start = text.indexOf('=') + 1;
  return [text.slice(0, start), text.slice(start)];
}

const textOf = (field: Field): string => split(field)[1];

function set(field: Field, value: string): void {
  const { doc, path } = field;
  const pinned = whyPinned(doc.repo.target);
  if (pinned) throw cannotWrite(`Cannot write ${field.where}: ${pinned}. Add ?ref=BRANCH to the file's name.`);
  const [lead, old] = split(field);
  if (/[\s=,]/.test(old)) {
    throw cannotWrite(`Cannot write ${field.where}: it holds more than a version. Give the tag a key of its own.`);
  }
  doc.set(path, lead + value);
}

/** A field that holds the name too. */
function wholePlace(scope: Scope, image: string, field: Field): Place {
  const current = textOf(field);
  // The registry may be in another key.
  const fits = sameRepository(current, image, scope.registryProxy) || image.endsWith(`/${splitImage(current).name}`);
  return {
    names: [image],
    version: fits ? versionOf(current) : {},
    where: field.where,
    repo: field.doc.repo,
    async write(wanted) {
      if (fits) return set(field, withVersion(current, wanted));
      throw cannotWrite(
        `Cannot write ${formatImage(wanted)}: ${field.where} holds neither a tag nor that image. Correct the annotation slipway/write-to.`,
      );
    },
  };
}

function splitPlace(image: string, named: Field, tag: Field | undefined, digest: Field | undefined): Place {
  const held = digest && textOf(digest);
  const omitted = omittedFrom(digest && keyOf(digest), held);
  const now: Fields = { tag: tag && textOf(tag), digest: held && omitted + held };
  return {
    names: [image],
    version: versionIn(now),
    where: named.where,
    repo: named.doc.repo,
    async write(wanted) {
      const next = changedFields(now, wanted, named.where);
      if (next.tag !== undefined && tag) set(tag, next.tag);
      if (next.digest !== undefined && digest) set(digest, next.digest.replace(omitted, ''));
    },
  };
}

/** A digest beside the named tag would win over it, so it is part of the place. */
function digestBeside(tag: Field): Field | undefined {
  const beside = (key: string): Path => [...tag.path.slice(0, -1), key];
  const key = /tag$/i.test(keyOf(tag)) && digestKeyIn((one) => tag.doc.get(beside(one)));
  return key ? { ...tag, path: beside(key) } : undefined;
}

const isDigestField = (field: Field): boolean => /digest$/i.test(keyOf(field));

function isWhole(field: Field, image: string): boolean {
  const text = textOf(field).replace(/@?sha\d+:\w+$/, '');
  return /[:/]/.test(text) || (keyOf(field) === 'image' && sameRepository(text, image));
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
    const parts = fields.filter((field) => !isWhole(field, image));
    const [digests, tags] = [parts.filter(isDigestField), parts.filter((field) => !isDigestField(field))];
    places.push(
      ...fields.filter((field) => !parts.includes(field)).map((field) => wholePlace(scope, image, field)),
      ...tags.map((tag, index) => splitPlace(image, tag, tag, digests[index] ?? digestBeside(tag))),
      ...digests.slice(tags.length).map((digest) => splitPlace(image, digest, undefined, digest)),
    );
    all.push(...fields);
  }
  return { places, bystanders: bystanders(all) };
}
