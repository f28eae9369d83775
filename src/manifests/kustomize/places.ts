import { withoutCredentials } from '../../domain/common/files.js';
import { formatImage, type ImageRef, sameRepository, splitImage } from '../../domain/common/image.js';
import { IMAGES, overrideFile, SET_IN_SPEC, setImage } from '../override-file.js';
import type { Place, Scope } from '../place.js';
import { cannotWrite, type Doc, isWithin, type Repo } from '../repo.js';
import { type RenderedSource, settingAt } from '../source.js';
import { isKnown, versionOf, withVersion } from '../version.js';
import { at, listAt, textsAt } from '../yaml/data.js';
import { applyEntries, applyPatch, hasUnreadParts, type ImageLine, type ImageUse, usesBeforeImages } from './build.js';
import { entriesIn, type Entry, newEntry, type SourceEntry, withSourceImages, writeEntry } from './entries.js';
import { flatten, type Kustomization, kustomizationIn, patchesOf } from './tree.js';

interface Overlay {
  scope: Scope;
  source: RenderedSource;
  top: Kustomization;
}

/** One image of the output: what it was before the app's own entries, what it is after, and the entry that decides. */
interface BuiltImage {
  use: ImageUse;
  image: string;
  entry?: Entry;
}

/** A version with dots may also end a name, as in `api-1.2.3.yaml`; a tag like `1` or `main` would do so by chance. */
function hasTag(url: string, tag: string): boolean {
  const version = tag.replace(/^v(?=.)/, '').replaceAll('.', '\\.');
  const [before, after] = /\d\.\d/.test(tag) ? ['[/=@_-]', '(\\.ya?ml|\\.json)?'] : ['[/=@]', ''];
  return new RegExp(`${before}v?${version}${after}([/&?#]|$)`).test(url);
}

/** The tags that the image has now. Where only a remote base sets one, the pods tell. */
function currentTags({ app, registryProxy }: Scope, image: string): string[] {
  const running = (app.status?.summary?.images ?? []).filter((one) => sameRepository(one, image, registryProxy));
  return (isKnown(versionOf(image)) ? [image] : running).flatMap((one) => versionOf(one).tag ?? []);
}

/** The entries of `slipway/write-to` that change the tag and the URL together. */
function writeToBoth({ top }: Overlay, { image, entry }: BuiltImage, doc: Doc, url: string): string {
  const { name } = splitImage(image);
  const list =
    ['resources', 'bases', 'components'].find((key) => listAt(doc.data, 0, key).includes(url)) ?? 'resources';
  const urlKey = `${list}[${listAt(doc.data, 0, list).indexOf(url)}]`;
  return `${name}=${top.doc.path}#images[name=${entry?.name ?? name}].newTag,${name}=${doc.path}#${urlKey}`;
}

/** Such a URL brings manifests that belong to the old version, and changing it is more than changing an image. */
function refuseIfTagInUrl(overlay: Overlay, built: BuiltImage, wanted: ImageRef): void {
  const oldTags = currentTags(overlay.scope, built.image).filter((tag) => tag !== wanted.tag);
  for (const { doc, resources, components } of flatten(overlay.top)) {
    for (const { url } of [...resources, ...components].filter((resource) => 'url' in resource)) {
      const tag = oldTags.find((one) => hasTag(withoutCredentials(url), one));
      if (!tag) continue;
      const shown = withoutCredentials(url).replace(/\?(?!ref=[^&]*$).*/, '');
      throw cannotWrite(
        `Cannot write ${formatImage(wanted)}: its old tag ${tag} is also in the resource ${shown} of ${doc.path}, whose manifests would stay behind. Change both by hand and deploy with --no-write, or have slipway change both: set the annotation slipway/write-to to ${writeToBoth(overlay, built, doc, url)}`,
      );
    }
  }
}

async function writeToSource(overlay: Overlay, entry: SourceEntry, wanted: ImageRef): Promise<void> {
  const { scope, source } = overlay;
  const imagesFile = settingAt(source, IMAGES)?.doc;
  const whyNot = imagesFile && (await scope.whyNotEditable(imagesFile));
  const blocker = whyNot ? { cause: whyNot, remedy: 'Move the image to a kustomization of its own' } : SET_IN_SPEC;
  const doc = imagesFile && !whyNot ? imagesFile : await overrideFile(scope, source, formatImage(wanted), blocker);
  const rest = entry.text.indexOf('=') + 1;
  setImage(scope, source, doc, entry.text.slice(0, rest) + withVersion(entry.text.slice(rest), wanted), entry.text);
}

/** Never a base: a line counts only if the app's kustomization or one in its subfolders lists it, and nobody else reads it. */
async function isOwnLine({ scope, top }: Overlay, line: ImageLine | undefined): Promise<boolean> {
  const isInApp = ({ doc }: Kustomization): boolean => isWithin(top.directory, doc.path);
  if (!line?.write || !isInApp(line.listedBy)) return false;
  const inBase = flatten(top).some(
    (base) => !isInApp(base) && !isWithin(base.directory, top.doc.path) && isWithin(base.directory, line.doc.path),
  );
  return !inBase && !(await scope.whyNotEditable(line.doc));
}

async function write(overlay: Overlay, built: BuiltImage, all: BuiltImage[], wanted: ImageRef): Promise<void> {
  const { scope, source, top } = overlay;
  const { use, image, entry } = built;
  refuseIfTagInUrl(overlay, built, wanted);
  if (entry && 'text' in entry) return writeToSource(overlay, entry, wanted);

  const { name } = splitImage(image);
  const sameImage = all.filter((other) => splitImage(other.image).name === name && !other.entry);
  const owned = entry ? [false] : await Promise.all(sameImage.map((other) => isOwnLine(overlay, other.use.line)));
  if (owned.every(Boolean)) {
    const path = use.line?.doc.path;
    if (path && !isWithin(top.directory, path))
      scope.warnings.add(`${path} lies outside the app's folder, and an app of another Argo CD may read it too.`);
    return use.line?.write?.(wanted);
  }

  const whyNot = await scope.whyNotEditable(top.doc);
  if (whyNot) {
    const blocker = { cause: whyNot, remedy: 'Give the app an overlay of its own, on a branch' };
    const doc = await overrideFile(scope, source, formatImage(wanted), blocker);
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

function builtImagesOf({ scope, top }: Overlay, uses: ImageUse[], entries: Entry[]): BuiltImage[] {
  const builtImageOf = (use: ImageUse): BuiltImage => {
    const { image, matched } = applyEntries(entries, use.image);
    return { use, image, entry: matched.findLast(({ version }) => isKnown(version)) ?? matched.at(-1) };
  };
  const builtImages = uses.map(builtImageOf);
  const isNew = ({ image }: BuiltImage): boolean => !builtImages.some((other) => sameRepository(other.image, image));
  // An entry may be for a part that cannot be seen, such as a remote base or a custom resource.
  const unmatched = entries.filter(
    (entry) => !uses.some(({ image }) => applyEntries(entries, image).matched.includes(entry)),
  );
  builtImages.push(...unmatched.map(({ name }) => builtImageOf({ image: name })).filter(isNew));
  if (!hasUnreadParts(top)) return builtImages;

  scope.unreadParts.add(`Remote bases and fetched charts are not read: give the image an entry in ${top.doc.path}.`);
  const running = scope.app.status?.summary?.images ?? [];
  const isOnlySource = scope.app.spec.sources === undefined || scope.app.spec.sources.length <= 1;
  const fromRunningPods = isOnlySource ? running.map((image) => builtImageOf({ image: splitImage(image).name })) : [];
  return [...builtImages, ...fromRunningPods.filter(isNew)];
}

export async function kustomizePlaces(scope: Scope, source: RenderedSource, repo: Repo): Promise<Place[]> {
  const top = await kustomizationIn(repo, source.directory, textsAt(source.data, 'kustomize', 'components'));
  if (!top) return [];
  let uses = await usesBeforeImages(repo, top);
  for (const patch of patchesOf({ data: at(source.data, ['kustomize']) ?? null, directory: top.directory })) {
    uses = await applyPatch(repo, uses, patch);
  }
  const overlay = { scope, source, top };
  const entries = withSourceImages(entriesIn(top.doc), textsAt(source.data, ...IMAGES));
  const builtImages = builtImagesOf(overlay, uses, entries);
  return builtImages.map((built) => {
    const { use, image, entry } = built;
    const inSource = settingAt(source, IMAGES)?.doc?.path ?? "the Application's spec";
    const inEntry = entry && `the entry ${entry.name} in ${'doc' in entry ? entry.doc.path : inSource}`;
    return {
      names: [splitImage(image).name],
      version: versionOf(image),
      where: inEntry ?? use.line?.doc.path ?? top.doc.path,
      repo,
      write: (wanted) => write(overlay, built, builtImages, wanted),
    };
  });
}
