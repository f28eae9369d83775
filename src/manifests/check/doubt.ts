// When a render that does not show an image's new version is no proof that the cluster would not get it.
import type { Application } from '../../domain/common/application.js';
import { sameRepository, splitImage } from '../../domain/common/image.js';
import { isWithin, joinPath } from '../repo.js';
import { targetKey, targetOf } from '../revisions.js';
import { editedSources } from '../source.js';
import { type Finding, placesOf } from './findings.js';
import type { Edit, RenderedApp } from './rendered-app.js';

interface Evidence {
  app: Application;
  edit: Edit;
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
    if (before.inputs.some((input) => isOnTarget(input.target) && input.path === path)) return false;
    const isInSource = sources.some(
      (source) => source.path && isOnTarget(targetOf(source)) && isWithin(joinPath(source.path), path),
    );
    return !isInSource || specMayCarryIt;
  })?.path;
}

function mentions({ documents }: RenderedApp, text: string): number {
  return documents.reduce((count, document) => count + document.split(text).length - 1, 0);
}

/** Why the finding proves nothing, as a clause; undefined if it stands. */
export function whyInDoubt(image: string, finding: Finding, evidence: Evidence): string | undefined {
  if (finding.kind !== 'absent' && finding.kind !== 'no-effect') return undefined;
  const { app, edit, before, after, registryProxy } = evidence;
  const incomplete = whyIncomplete(before);
  if (incomplete) return incomplete;
  const file = indirectFile(image, evidence);
  if (file) return `${file} does not reach the app through its own sources`;

  const { name, tag, digest } = splitImage(image);
  const version = digest ?? tag ?? '';
  // An operator's resource may take the name and the version in separate fields.
  const hasTrace = mentions(after, version) > (edit.changes.length > 0 ? mentions(before, version) : 0);
  const running = (app.status?.summary?.images ?? []).filter((one) => sameRepository(one, image, registryProxy));
  if (finding.kind === 'absent') {
    return hasTrace || running.length > 0 ? `no manifest names ${name} as a whole image` : undefined;
  }
  const onlyMentioned = finding.places.length > 0 && finding.places.every(({ isContainer }) => !isContainer);
  if (hasTrace && onlyMentioned) return `no container in the manifests runs ${name}`;
  // A parent app may not have passed on yet what git has.
  const mayBeOnItsWay = edit.changes.length === 0 && app.metadata.annotations?.['slipway/write-to'];
  return mayBeOnItsWay ? 'the file that slipway/write-to names has the version already' : undefined;
}
