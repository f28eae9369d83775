// The places that `slipway/write-to` names.
import { formatImage, sameRepository, splitImage } from '../../domain/common/image.js';
import type { FoundImage, Place, Scope } from '../place.js';
import { cannotWrite } from '../repo.js';
import { whyNotABranch } from '../revisions.js';
import {
  changedFields,
  digestKeyIn,
  type Fields,
  omittedAlgorithm,
  versionIn,
  versionOf,
  withVersion,
} from '../version.js';
import type { Path } from '../yaml/data.js';
import type { WriteTo } from './annotation.js';
import type { Field } from './field.js';
import { fieldsOf, otherImages, yamlField } from './fields.js';
import { holdsUrl, urlPlace } from './url.js';

/** What stays in front of the value, as in `TAG=v1`, `--set image.tag=v1` and Kustomize's `old=name:tag`. */
function splitAtEquals(field: Field): [prefix: string, value: string] {
  const text = field.read();
  const start = text.indexOf('=') + 1;
  return [text.slice(0, start), text.slice(start)];
}

const textOf = (field: Field): string => splitAtEquals(field)[1];

function checkOnBranch(field: Field): void {
  const notABranch = whyNotABranch(field.doc.repo.target);
  if (notABranch) throw cannotWrite(`Cannot write ${field.where}: ${notABranch}. Add ?ref=BRANCH to the file's name.`);
}

function set(field: Field, value: string): void {
  checkOnBranch(field);
  const [prefix, old] = splitAtEquals(field);
  if (/[\s=,]/.test(old)) {
    throw cannotWrite(`Cannot write ${field.where}: it holds more than a version. Give the tag a key of its own.`);
  }
  field.write(prefix + value);
}

/** A field that holds the name too. */
function wholeImagePlace(scope: Scope, image: string, field: Field): Place {
  const current = textOf(field) || image;
  // The registry may be in another key.
  const isThisImage =
    sameRepository(current, image, scope.registryProxy) || image.endsWith(`/${splitImage(current).name}`);
  return {
    names: [image],
    version: isThisImage ? versionOf(current) : {},
    where: field.where,
    repo: field.doc.repo,
    async write(wanted) {
      if (isThisImage) return set(field, withVersion(current, wanted));
      throw cannotWrite(
        `Cannot write ${formatImage(wanted)}: ${field.where} holds neither a tag nor that image. Correct the annotation slipway/write-to.`,
      );
    },
  };
}

function tagOrDigestPlace(image: string, named: Field, tag: Field | undefined, digest: Field | undefined): Place {
  const digestText = digest && textOf(digest);
  const omitted = omittedAlgorithm(digest?.name, digestText);
  const currentFields: Fields = { tag: tag && textOf(tag), digest: digestText && omitted + digestText };
  return {
    names: [image],
    version: versionIn(currentFields),
    where: named.where,
    repo: named.doc.repo,
    async write(wanted) {
      const next = changedFields(currentFields, wanted, named.where);
      if (next.tag !== undefined && tag) set(tag, next.tag);
      if (next.digest !== undefined && digest) set(digest, next.digest.replace(omitted, ''));
    },
  };
}

/** A digest beside the named tag would win over it, so it is part of the place. */
function digestBeside(tag: Field): Field | undefined {
  const { doc, path, where } = tag;
  if (!path) return undefined;
  const beside = (key: string): Path => [...path.slice(0, -1), key];
  const key = /tag$/i.test(tag.name) && digestKeyIn((one) => doc.get(beside(one)));
  return key ? yamlField(doc, beside(key), where) : undefined;
}

const isDigestField = (field: Field): boolean => /digest$/i.test(field.name);

function holdsWholeImage(field: Field, image: string): boolean {
  const text = textOf(field).replace(/@?sha\d+:\w+$/, '');
  const isImageKey = /image(_?name)?$/i.test(field.name);
  return /[:/]/.test(text) || (isImageKey && (!textOf(field) || sameRepository(text, image)));
}

export async function writeToPlaces(
  scope: Scope,
  entries: WriteTo[],
): Promise<{ places: Place[]; otherImages: FoundImage[] }> {
  const places: Place[] = [];
  const all: Field[] = [];
  for (const image of new Set(entries.map((entry) => entry.image))) {
    const named: Field[] = [];
    for (const entry of entries.filter((one) => one.image === image)) named.push(...(await fieldsOf(scope, entry)));
    const fields = named.filter((field) => !holdsUrl(field));
    const parts = fields.filter((field) => !holdsWholeImage(field, image));
    const [digests, tags] = [parts.filter(isDigestField), parts.filter((field) => !isDigestField(field))];
    const own = [
      ...fields.filter((field) => !parts.includes(field)).map((field) => wholeImagePlace(scope, image, field)),
      ...tags.map((tag, index) => tagOrDigestPlace(image, tag, tag, digests[index] ?? digestBeside(tag))),
      ...digests.slice(tags.length).map((digest) => tagOrDigestPlace(image, digest, undefined, digest)),
    ];
    const running = scope.app.status?.summary?.images?.find((one) => sameRepository(one, image, scope.registryProxy));
    const tag = own.find(({ version }) => version.tag)?.version.tag ?? versionOf(running ?? '').tag;
    const urls = named.filter(holdsUrl);
    urls.forEach(checkOnBranch);
    places.push(...own, ...urls.map((field) => urlPlace(image, field, tag)));
    all.push(...fields);
  }
  return { places, otherImages: otherImages(all) };
}
