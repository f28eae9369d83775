// When a render that an edit leaves as it was is no proof that the cluster would stay as it is.
import type { Application } from '../../domain/common/application.js';
import { lastSegmentOf, sameRepository, splitImage } from '../../domain/common/image.js';
import type { ImagePlan } from '../plan.js';
import { isWithin, joinPath } from '../repo.js';
import { targetKey, targetOf } from '../revisions.js';
import { editedSources } from '../source.js';
import { changedPlaces, type Finding, isEverywhere, placesOf } from './findings.js';
import type { Edit, RenderedApp } from './rendered-app.js';

interface Evidence {
  app: Application;
  edit: Edit & Pick<ImagePlan, 'edited' | 'named'>;
  before: RenderedApp;
  after: RenderedApp;
  registryProxy?: string;
}

/** Why a source of the app is missing from the render, if one is. */
export function whyIncomplete({ renderings }: RenderedApp): string | undefined {
  return renderings.find((one) => one.kind !== 'rendered')?.reason;
}

/** An edited file that may act through a parent app, an ApplicationSet or a pipeline, and not through this render. */
function indirectFile(image: string, { app, edit, before, registryProxy }: Evidence): string | undefined {
  const isOnTarget = (target: Edit['target']): boolean => targetKey(target) === targetKey(edit.target);
  const sources = editedSources(app);
  const versions = placesOf(before.images, image, registryProxy).flatMap((one) => {
    const { tag, digest } = splitImage(one.image);
    return tag ?? digest ?? [];
  });
  const specMayCarryIt =
    Boolean(app.metadata.ownerReferences?.length) ||
    versions.some((version) => JSON.stringify(sources).includes(version));

  return edit.changes.find(({ path, after }) => {
    if (/^\s*["']?kind["']?: *["']?Application(Set)?\b/m.test(after.toString())) return true;
    const isRead = before.inputs.some((input) => isOnTarget(input.target) && input.path === path);
    // Only an annotation leads to a file that something else passes on to the app.
    if (isRead || !edit.named.includes(image)) return false;
    const isInSource = sources.some(
      (source) => source.path && isOnTarget(targetOf(source)) && isWithin(joinPath(source.path), path),
    );
    return !isInSource || specMayCarryIt;
  })?.path;
}

function mentions({ documents }: RenderedApp, text: string): number {
  return documents.reduce((count, document) => count + document.split(text).length - 1, 0);
}

/** An operator's resource may take the name and the version in separate fields. */
function leavesTrace(image: string, { edit, before, after }: Evidence): boolean {
  const { tag, digest } = splitImage(image);
  const version = digest ?? tag ?? '';
  return mentions(after, version) > (edit.changes.length > 0 ? mentions(before, version) : 0);
}

/** Whether the edit moves the image as a registry from elsewhere in the values spells it, which is another image. */
function movesUnderAnotherName(wanted: string, { before, after }: Evidence): boolean {
  const shortName = (image: string): string => lastSegmentOf(splitImage(image).name);
  const changed = changedPlaces({ before: before.images, after: after.images });
  return changed.some(({ image }) => shortName(image) === shortName(wanted));
}

/** Why the edit may act past the render, as a clause. */
function whyUnseen(image: string, evidence: Evidence): string | undefined {
  const file = indirectFile(image, evidence);
  return whyIncomplete(evidence.before) ?? (file && `${file} does not reach the app through its own sources`);
}

/** Whether an edit for an image that renders as wanted already may still change what runs. */
export function mayHaveEffect(image: string, evidence: Evidence): boolean {
  return whyUnseen(image, evidence) !== undefined || leavesTrace(image, evidence);
}

/** Why the finding proves nothing, as a clause; undefined if it stands. */
export function whyInDoubt(image: string, finding: Finding, evidence: Evidence): string | undefined {
  const { app, edit, before, registryProxy } = evidence;
  if (finding.kind === 'set') {
    // The live spec may lag behind git, and so have the version for another reason than this edit.
    const wasSetBefore = edit.edited.includes(image) && isEverywhere(before.images, image, registryProxy);
    return wasSetBefore ? whyUnseen(image, evidence) : undefined;
  }
  if (finding.kind === 'mixed') return whyIncomplete(before);
  if (finding.kind !== 'absent' && finding.kind !== 'no-effect') return undefined;
  const unseen = whyUnseen(image, evidence);
  if (unseen) return unseen;

  const { name } = splitImage(image);
  const hasTrace = leavesTrace(image, evidence);
  const running = (app.status?.summary?.images ?? []).filter((one) => sameRepository(one, image, registryProxy));
  if (finding.kind === 'absent') {
    const mayBePutTogether = running.length > 0 || (hasTrace && !movesUnderAnotherName(image, evidence));
    return mayBePutTogether ? `no manifest names ${name} as a whole image` : undefined;
  }
  const onlyMentioned = finding.places.length > 0 && finding.places.every(({ isContainer }) => !isContainer);
  if (hasTrace && onlyMentioned) return `no container in the manifests runs ${name}`;
  // A parent app may not have passed on yet what git has.
  const mayBeOnItsWay = edit.changes.length === 0 && app.metadata.annotations?.['slipway/write-to'];
  return mayBeOnItsWay ? 'the file that slipway/write-to names has the version already' : undefined;
}
