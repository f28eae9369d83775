// From requested images to the bytes that change.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { appId } from '../domain/common/app-id.js';
import { Refusal } from '../domain/common/errors.js';
import type { FileChange, Target } from '../domain/common/files.js';
import { formatImage, sameRepository, splitImage } from '../domain/common/image.js';
import { shortList } from '../domain/common/text.js';
import { watchedImages } from './argo-watcher.js';
import { type AppContext, detectedPlaces, imagesOf, matchesImage, namedPlaces, Workspace } from './find-places.js';
import type { FoundImage, Place, Scope } from './place.js';
import { cannotWrite, unlessRefused } from './repo.js';
import { describeTarget, targetKey } from './revisions.js';
import type { OtherApps } from './sharing.js';
import { writeTargets } from './targets.js';
import { isKnown, isSetTo, type Version } from './version.js';
import { writeToEntries } from './write-to/annotation.js';
import { writeToPlaces } from './write-to/places.js';

const MAX_LISTED = 20;

export interface ImagePlan {
  target: Target;
  /** None if git already has the images. */
  changes: FileChange[];
  /** What the files set now, under the requested names. An image with no known version is left out. */
  previousImages: string[];
  /** The requested images that the changes are for. */
  edited: string[];
  /** The requested images whose places an annotation names. */
  named: string[];
  /** Requested images that `argo-watcher/managed-images` leaves to something else. */
  unwritten: string[];
  warnings: string[];
}

interface FoundPlaces {
  /** For each requested image. */
  places: Map<string, Place[]>;
  /** Those among them that were found without an annotation. */
  detected: Place[];
  /** The images that were not requested, which must not change. */
  others: FoundImage[];
}

/** As with argo-watcher, an app that lists its images gets no others written, unless it also opts in to slipway. */
function writesOnlyListedImages({ app }: Scope): boolean {
  return watchedImages(app).length > 0 && app.metadata.annotations?.['slipway/managed']?.toLowerCase() !== 'true';
}

/** What `slipway/write-to` says of the other images, as far as that needs no further repository. */
async function otherNamedImages(scope: Workspace, isWanted: (name: string) => boolean): Promise<FoundImage[]> {
  const entries = writeToEntries(scope.app);
  const found: FoundImage[] = [];
  for (const entry of entries) {
    // One key named for two images moves both on purpose.
    const isWritten = entries.some(({ image, where }) => where === entry.where && isWanted(image));
    if (isWritten || !entry.targets.every((target) => scope.repos.has(targetKey(target)))) continue;
    found.push(...((await unlessRefused(writeToPlaces(scope, [entry])))?.places ?? []));
  }
  return found;
}

async function findPlaces(scope: Workspace, images: string[]): Promise<FoundPlaces> {
  const isWanted = (name: string): boolean => images.some((image) => sameRepository(name, image, scope.registryProxy));
  const named = await namedPlaces(scope, isWanted);
  const placesOf = (places: Place[], image: string): Place[] =>
    places.filter((place) => matchesImage(place, image, scope));
  const isNamed = (image: string): boolean => placesOf(named.places, image).length > 0;
  const needsDetection = !images.every(isNamed) && !writesOnlyListedImages(scope);
  const detected = needsDetection ? await detectedPlaces(scope) : [];
  return {
    places: new Map(images.map((image) => [image, placesOf(isNamed(image) ? named.places : detected, image)])),
    detected,
    others: [...named.otherImages, ...detected, ...(await otherNamedImages(scope, isWanted))].filter(
      ({ names }) => !names.some(isWanted),
    ),
  };
}

function notFound(scope: Workspace, image: string, found: FoundImage[]): Refusal {
  const listed = [
    ...new Set(found.flatMap(({ names, version }) => names.map((name) => formatImage({ name, ...version })))),
  ];
  const sentences = [
    `${appId(scope.app)} does not name the image ${splitImage(image).name}.`,
    listed.length > 0 ? `It has ${shortList(listed, MAX_LISTED)}.` : 'No image was found in its files.',
    ...scope.unreadParts,
    'Check the name, or say where its tag is in the annotation slipway/write-to.',
  ];
  const hasForbiddenRepo = [...scope.repos.values()].includes(undefined);
  return new Refusal(hasForbiddenRepo ? 'cannot-write' : 'image-not-found', sentences.join(' '));
}

const hasVersion = ({ version, holdsOnlyTag }: Place, wanted: Version): boolean =>
  isSetTo(version, holdsOnlyTag ? { tag: wanted.tag } : wanted);

/** Two versions are a canary or a migration that someone set up on purpose. */
function refuseTwoVersions(image: string, places: Place[]): void {
  const pinned = places.filter(({ version, implied }) => isKnown(version) && !implied);
  const label = ({ version }: Place): string | undefined => version.tag ?? version.digest;
  const [first] = pinned;
  const differs = ({ version }: Place): boolean =>
    version.tag && first?.version.tag ? version.tag !== first.version.tag : version.digest !== first?.version.digest;
  const second = pinned.find(differs);
  if (!first || !second) return;
  throw cannotWrite(
    `Cannot write ${image}: it is pinned at ${label(first)} (${first.where}) and at ${label(second)} (${second.where}). Give both the same version, or name the ones to change in the annotation slipway/write-to.`,
  );
}

/** Reads the edited files again. Returns a refusal unless the requested images have changed, and no other. */
async function checkEdits(scope: Workspace, images: string[], before: FoundPlaces): Promise<Refusal | undefined> {
  await nextTurn();
  const after = await findPlaces(scope, images);
  for (const [image, places] of after.places) {
    const { tag, digest } = splitImage(image);
    const notUpdated = places.find((place) => !hasVersion(place, digest && !place.holdsOnlyTag ? { digest } : { tag }));
    const hasVanished = places.length === 0 && Boolean(before.places.get(image)?.length);
    if (notUpdated || hasVanished) {
      return cannotWrite(
        `Cannot write ${image}: ${notUpdated?.where ?? 'its place'} would not have that version afterwards, since it shares its value with another image or is set again later. Give each image a tag of its own, or name the key in the annotation slipway/write-to.`,
      );
    }
  }
  const othersBefore = new Set(imagesOf(before.others));
  const moved = after.others.find((other) => imagesOf([other]).some((image) => !othersBefore.has(image)));
  if (!moved) return undefined;
  return cannotWrite(
    `Cannot write ${images.join(', ')}: ${moved.names[0]} (${moved.where}) shares the value, through a YAML alias or a common key, and would change too. Deploy both in one rollout, or give each a tag of its own.`,
  );
}

async function tryPlan(scope: Workspace, images: string[], targets: Target[]): Promise<ImagePlan | Refusal> {
  const found = await findPlaces(scope, images);
  const unwritten: string[] = [];
  const previousImages: string[] = [];
  const editedImages = new Set<string>();
  for (const [image, places] of found.places) {
    if (places.length === 0 && !writesOnlyListedImages(scope)) throw notFound(scope, image, found.detected);
    const wanted = splitImage(image);
    if (places.length === 0) {
      unwritten.push(image);
      scope.warnings.add(`${wanted.name} is not in argo-watcher/managed-images, so it is only watched.`);
    }
    refuseTwoVersions(
      image,
      places.filter((place) => found.detected.includes(place)),
    );
    const known = places.filter(({ version }) => isKnown(version));
    const previous = known.find(({ implied }) => !implied) ?? known[0];
    if (previous) previousImages.push(formatImage({ name: wanted.name, ...previous.version }));
    for (const place of places) {
      if (hasVersion(place, wanted)) continue;
      editedImages.add(image);
      // Each write parses its file again, which for a large one must not hold up the process many times in a row.
      await nextTurn().then(() => place.write(wanted));
    }
  }

  const edited = [...scope.repos.values()].flatMap((repo) => (repo?.changes.length ? repo : []));
  if (edited.length > 1) {
    throw cannotWrite(
      `These images are set in ${edited.map(({ target }) => describeTarget(target)).join(' and in ')}, and a rollout is one commit. Deploy them one by one, or name one place in the annotation slipway/write-to.`,
    );
  }
  const refusal = edited.length > 0 && (await checkEdits(scope, images, found));
  if (refusal) return refusal;
  const involvedRepos = [...edited, ...[...found.places.values()].flat().flatMap(({ repo }) => repo ?? [])];
  const target = involvedRepos
    .map((repo) => targets.find((one) => targetKey(one) === targetKey(repo.target)))
    .find(Boolean);
  return {
    target: target ?? (targets[0] as Target),
    changes: edited[0]?.changes ?? [],
    previousImages,
    edited: [...editedImages],
    named: images.filter((image) => found.places.get(image)?.some((place) => !found.detected.includes(place))),
    unwritten,
    warnings: [...scope.warnings],
  };
}

/** Throws a `Refusal` that names the cause and the way out. */
export async function planImages(context: AppContext & OtherApps, images: string[]): Promise<ImagePlan> {
  const targets = writeTargets(context.app, images, context.registryProxy);
  const first = new Workspace(context);
  const plan = await tryPlan(first, images, targets);
  if (!(plan instanceof Refusal)) return plan;

  // An image that inherits its tag through a merge key can get a tag of its own instead.
  const openCached: AppContext['open'] = async (repoURL, revision) => (await first.open(repoURL, revision))?.files;
  const planWithOwnKeys = await tryPlan(new Workspace({ ...context, open: openCached }, true), images, targets);
  if (planWithOwnKeys instanceof Refusal) throw plan;
  const warning =
    'A tag that came through a YAML merge key is shared with another image, so it is now hidden by a new key.';
  return { ...planWithOwnKeys, warnings: [...planWithOwnKeys.warnings, warning] };
}
