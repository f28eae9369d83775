// Tells a deploy that is done, beside a place that is pinned at another version, from one that has not happened.
import { formatImage, splitImage } from '../../domain/common/image.js';
import { Workspace } from '../find-places.js';
import { planImages } from '../plan.js';
import { unlessRefused } from '../repo.js';
import { candidatesFor, naming } from './candidates.js';
import { countArrived } from './findings.js';
import type { TrialContext } from './trial.js';

/** Another version of the same form. */
function probeFor(image: string): string {
  const { name, tag, digest } = splitImage(image);
  return formatImage({ name, tag: tag && `${tag}0`, digest: digest?.replace(/:.*/, `:${'0'.repeat(64)}`) });
}

/**
 * Whether the image renders at its version because of a place that slipway would write. The files are then as a deploy
 * of that version leaves them. The proof is that another version in that place changes the render.
 */
export async function isSetByWritablePlace(context: TrialContext, image: string): Promise<boolean> {
  const { renderer, registryProxy } = context;
  const before = await context.before;

  async function movesIt(app: TrialContext['app']): Promise<boolean> {
    const plan = await unlessRefused(planImages({ ...context, app }, [probeFor(image)]));
    if (!plan) return false;
    const after = await renderer.at(plan);
    return countArrived(after, image, registryProxy) < countArrived(before, image, registryProxy);
  }

  if (await movesIt(context.app)) return true;
  for (const candidate of await candidatesFor(new Workspace(context), image, before))
    if (!candidate.needsAnnotation && (await movesIt(naming(context, [candidate])))) return true;
  return false;
}
