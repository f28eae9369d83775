import { withoutCredentials } from '../../domain/common/files.js';
import { formatImage, type ImageRef, sameRepository, splitImage } from '../../domain/common/image.js';
import { IMAGES, IN_SPEC, overrideFile, setImage } from '../override-file.js';
import type { Place, Scope } from '../place.js';
import { cannotWrite, isWithin, type Repo } from '../repo.js';
import { type RenderedSource, settingAt } from '../source.js';
import { isKnown, versionOf, withVersion } from '../version.js';
import { at, listAt, textsAt } from '../yaml/data.js';
import { hasUnseenParts, type Line, patched, through, type Use, usesBeforeImages } from './build.js';
import { entriesIn, type Entry, newEntry, type SourceEntry, withSourceImages, writeEntry } from './entries.js';
import { flatten, type Kustomization, kustomizationIn, patchesOf } from './tree.js';

interface Overlay {
  scope: Scope;
  source: RenderedSource;
  top: Kustomization;
}

/** One image of the output: what it was before the app's own entries, what it is after, and the entry that decides. */
interface Outcome {
  use: Use;
  image: string;
  entry?: Entry;
}

/** A version with dots may also end a name, as in `api-1.2.3.yaml`; a tag like `1` or `main` would do so by chance. */
function hasTag(url: string, tag: string): boolean {
  const version = tag.replace(/^v(?=.)/, '').replaceAll('.', '\\.');
  const [before, after] = /\d\.\d/.test(tag) ? ['[/=@_-]', '(\\.ya?ml|\\.json)?'] : ['[/=@]', ''];
  return new RegExp(`${before}v?${version}${after}([/&?#]|$)`).test(url);
}

/** Such a URL brings manifests that belong to the old version, and changing it is more than changing an image. */
function refuseIfTagInUrl({ top }: Overlay, current: string, wanted: ImageRef): void {
  const { tag } = versionOf(current);
  if (!tag || tag === wanted.tag) return;
  for (const { doc, resources, components } of flatten(top)) {
    for (const resource of [...resources, ...components]) {
      const url = 'url' in resource ? withoutCredentials(resource.url) : '';
      if (!hasTag(url, tag)) continue;
      throw cannotWrite(
        `Cannot write ${formatImage(wanted)}: its old tag ${tag} is also in the resource ${url.replace(/\?(?!ref=[^&]*$).*/, '')} of ${doc.path}, whose manifests would stay behind. Change both by hand and deploy with --no-write, or name the tag's key in the annotation slipway/write-to.`,
      );
    }
  }
}

async function writeToSource(overlay: Overlay, entry: SourceEntry, wanted: ImageRef): Promise<void> {
  const { scope, source } = overlay;
  const holder = settingAt(source, IMAGES)?.doc;
  const obstacle = holder && (await scope.obstacle(holder));
  const hindrance = obstacle ? { cause: obstacle, wayOut: 'Move the image to a kustomization of its own' } : IN_SPEC;
  const doc = holder && !obstacle ? holder : await overrideFile(scope, source, formatImage(wanted), hindrance);
  const rest = entry.text.indexOf('=') + 1;
  setImage(scope, source, doc, entry.text.slice(0, rest) + withVersion(entry.text.slice(rest), wanted), entry.text);
}

/** Never a base: a manifest counts only if the app's own kustomization lists it and nobody else reads it. */
async function isOwn({ scope, top }: Overlay, line: Line | undefined): Promise<boolean> {
  if (!line?.write || line.listedBy !== top) return false;
  const inBase = flatten(top).some(
    (base) => base !== top && !isWithin(base.directory, top.doc.path) && isWithin(base.directory, line.doc.path),
  );
  return !inBase && !(await scope.obstacle(line.doc));
}

async function write(overlay: Overlay, outcome: Outcome, all: Outcome[], wanted: ImageRef): Promise<void> {
  const { scope, source, top } = overlay;
  const { use, image, entry } = outcome;
  refuseIfTagInUrl(overlay, image, wanted);
  if (entry && 'text' in entry) return writeToSource(overlay, entry, wanted);

  const { name } = splitImage(image);
  const alike = all.filter((other) => splitImage(other.image).name === name && !other.entry);
  const owned = entry ? [false] : await Promise.all(alike.map((other) => isOwn(overlay, other.use.line)));
  if (owned.every(Boolean)) return use.line?.write?.(wanted);

  const obstacle = await scope.obstacle(top.doc);
  if (obstacle) {
    const hindrance = { cause: obstacle, wayOut: 'Give the app an overlay of its own, on a branch' };
    const doc = await overrideFile(scope, source, formatImage(wanted), hindrance);
    const renaming = entry?.newName ? `${entry.name}=` : '';
    return setImage(scope, source, doc, renaming + withVersion(image, wanted));
  }
  const written = entry ?? entriesIn(top.doc).find((own) => own.name === name);
  if (written) writeEntry(written, wanted);
  else top.doc.set([0, 'images', listAt(top.doc.data, 0, 'images').length], newEntry(name, wanted));
  if (use.line && isKnown(splitImage(use.image)) && !isKnown(entry?.version ?? {})) {
    scope.warnings.add(`${name} is now set in ${top.doc.path}, which hides its version in ${use.line.doc.path}.`);
  }
}

function outcomesOf({ scope, top }: Overlay, uses: Use[], entries: Entry[]): Outcome[] {
  const outcomeOf = (use: Use): Outcome => {
    const { image, matched } = through(entries, use.image);
    return { use, image, entry: matched.findLast(({ version }) => isKnown(version)) ?? matched.at(-1) };
  };
  const outcomes = uses.map(outcomeOf);
  const isNew = ({ image }: Outcome): boolean => !outcomes.some((other) => sameRepository(other.image, image));
  // An entry may be for a part that cannot be seen, such as a remote base or a custom resource.
  const unmatched = entries.filter(
    (entry) => !uses.some(({ image }) => through(entries, image).matched.includes(entry)),
  );
  outcomes.push(...unmatched.map(({ name }) => outcomeOf({ image: name })).filter(isNew));
  if (!hasUnseenParts(top)) return outcomes;

  scope.blindSpots.add(`Remote bases and fetched charts are not read: give the image an entry in ${top.doc.path}.`);
  const running = scope.app.status?.summary?.images ?? [];
  const isOnlySource = scope.app.spec.sources === undefined || scope.app.spec.sources.length <= 1;
  const hinted = isOnlySource ? running.map((image) => outcomeOf({ image: splitImage(image).name })) : [];
  return [...outcomes, ...hinted.filter(isNew)];
}

export async function kustomizePlaces(scope: Scope, source: RenderedSource, repo: Repo): Promise<Place[]> {
  const top = await kustomizationIn(repo, source.directory, textsAt(source.data, 'kustomize', 'components'));
  if (!top) return [];
  let uses = await usesBeforeImages(repo, top);
  for (const patch of patchesOf({ data: at(source.data, ['kustomize']) ?? null, directory: top.directory })) {
    uses = await patched(repo, uses, patch);
  }
  const overlay = { scope, source, top };
  const entries = withSourceImages(entriesIn(top.doc), textsAt(source.data, ...IMAGES));
  const outcomes = outcomesOf(overlay, uses, entries);
  return outcomes.map((outcome) => {
    const { use, image, entry } = outcome;
    const inSource = settingAt(source, IMAGES)?.doc?.path ?? "the Application's spec";
    const inEntry = entry && `the entry ${entry.name} in ${'doc' in entry ? entry.doc.path : inSource}`;
    return {
      names: [splitImage(image).name],
      version: versionOf(image),
      where: inEntry ?? use.line?.doc.path ?? top.doc.path,
      repo,
      write: (wanted) => write(overlay, outcome, outcomes, wanted),
    };
  });
}
