// Renders one proposed edit, and says whether it does what was asked.
import { sameRepository } from '../../domain/common/image.js';
import type { AppContext } from '../find-places.js';
import type { ImagePlan } from '../plan.js';
import type { OtherApps } from '../sharing.js';
import { changesByKey } from './aliases.js';
import { whyIncomplete, whyInDoubt } from './doubt.js';
import { changedPlaces, type Finding, findingFor, isVersion } from './findings.js';
import { isSetByWritablePlace } from './pinned.js';
import type { AppRenderer, RenderedApp, RenderedImage } from './rendered-app.js';

export type Fault =
  | (Exclude<Finding, { kind: 'set' | 'mixed' }> & { image: string })
  | { kind: 'broken'; reason: string }
  /** `key` belongs to the image in `places`, and an alias ties it to the edited one. */
  | { kind: 'aliased'; key: string; places: RenderedImage[] };

export type Trial =
  | { kind: 'proven'; plan: ImagePlan; after: RenderedApp; moved: RenderedImage[]; pinned: RenderedImage[] }
  | { kind: 'undecided'; plan: ImagePlan; reason: string }
  | { kind: 'wrong'; plan: ImagePlan; faults: [Fault, ...Fault[]] };

export interface TrialContext extends AppContext, OtherApps {
  renderer: AppRenderer;
  /** Under way while the edit is worked out and rendered. */
  before: Promise<RenderedApp>;
  images: string[];
}

/** The places that the edit gave an image that nobody asked for. */
function movedPlaces(
  { images, registryProxy }: TrialContext,
  before: RenderedApp,
  after: RenderedApp,
): RenderedImage[] {
  const changed = changedPlaces({ before: before.images, after: after.images });
  return changed.filter(({ image }) => !images.some((wanted) => isVersion(image, wanted, registryProxy)));
}

async function aliasFault(context: TrialContext, plan: ImagePlan, before: RenderedApp): Promise<Fault | undefined> {
  const isRequested = ({ image }: RenderedImage): boolean =>
    context.images.some((wanted) => sameRepository(image, wanted, context.registryProxy));
  for (const { key, change } of plan.changes.flatMap(changesByKey)) {
    const after = await context.renderer.at({ target: plan.target, changes: [change] });
    const places = changedPlaces({ before: before.images, after: after.images });
    if (places.length > 0 && !places.some(isRequested))
      return { kind: 'aliased', key: `${key} in ${change.path}`, places };
  }
  return undefined;
}

/** `named` are the images that may stay behind in places that the plan does not edit. */
export async function tryOut(context: TrialContext, plan: ImagePlan, named = plan.named): Promise<Trial> {
  const { app, registryProxy, renderer } = context;
  const renderingAfter = plan.changes.length > 0 ? renderer.at(plan) : context.before;
  renderingAfter.catch(() => undefined);
  const before = await context.before;
  let doubt = whyIncomplete(before);
  // With nothing to compare it to, the other render is not waited for. It may be as endless as this one was.
  if (doubt && before.renderings.every(({ kind }) => kind === 'unrenderable'))
    return { kind: 'undecided', plan, reason: doubt };
  const after = await renderingAfter;
  for (const [index, rendering] of after.renderings.entries()) {
    if (rendering.kind === 'rendered' || before.renderings[index]?.kind !== 'rendered') continue;
    const { reason } = rendering;
    return rendering.kind === 'failed'
      ? { kind: 'wrong', plan, faults: [{ kind: 'broken', reason }] }
      : { kind: 'undecided', plan, reason };
  }

  const faults: Fault[] = [];
  const pinned: RenderedImage[] = [];
  for (const image of context.images.filter((one) => !plan.unwritten.includes(one))) {
    const request = { image, isEdited: plan.edited.includes(image), isNamed: named.includes(image) };
    const finding = findingFor(request, { before: before.images, after: after.images, registryProxy });
    const why = whyInDoubt(image, finding, { app, edit: plan, before, after, registryProxy });
    if (why) {
      doubt ??= why;
    } else if (finding.kind === 'mixed') {
      if (await isSetByWritablePlace(context, image)) pinned.push(...finding.places);
      else faults.push({ kind: 'left-behind', places: finding.places, image });
    } else if (finding.kind !== 'set') {
      faults.push({ ...finding, image });
    }
  }
  const [first, ...more] = faults;
  if (first) return { kind: 'wrong', plan, faults: [first, ...more] };
  if (doubt) return { kind: 'undecided', plan, reason: doubt };

  const moved = movedPlaces(context, before, after);
  const aliased = moved.length > 0 && (await aliasFault(context, plan, before));
  return aliased ? { kind: 'wrong', plan, faults: [aliased] } : { kind: 'proven', plan, after, moved, pinned };
}
