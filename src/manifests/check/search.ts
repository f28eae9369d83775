// Finds by rendering which values set an image, when the usual place is not the one, or not the only one.
import { Workspace } from '../find-places.js';
import { type ImagePlan, planImages } from '../plan.js';
import { unlessRefused } from '../repo.js';
import { targetKey } from '../revisions.js';
import { type Candidate, candidatesFor, naming } from './candidates.js';
import { countArrived } from './findings.js';
import { withEdit } from './rendered-app.js';
import { type Trial, type TrialContext, tryOut } from './trial.js';

export interface SearchResult {
  trial: Trial & { kind: 'proven' };
  candidates: Candidate[];
}

/** Undefined if the two are not on one branch. */
function combine(first: ImagePlan, second: ImagePlan): ImagePlan | undefined {
  if (targetKey(first.target) !== targetKey(second.target)) return undefined;
  const changes = new Map(first.changes.map((change) => [change.path, change]));
  for (const change of second.changes)
    changes.set(change.path, { ...(changes.get(change.path) ?? change), after: change.after });
  return { ...first, changes: [...changes.values()], warnings: [...new Set([...first.warnings, ...second.warnings])] };
}

async function planAt(
  context: TrialContext,
  candidates: Candidate[],
  images: string[],
  start?: ImagePlan,
): Promise<ImagePlan | undefined> {
  const plan = await unlessRefused(
    planImages({ ...withEdit(context, start), app: naming(context, candidates) }, images),
  );
  return plan && start ? combine(start, plan) : plan;
}

async function effectiveCandidates(context: TrialContext, image: string, start?: ImagePlan): Promise<Candidate[]> {
  const { renderer, registryProxy } = context;
  const rendered = await (start ? renderer.at(start) : context.before);
  const candidates = await candidatesFor(new Workspace(withEdit(context, start)), image, rendered);
  const effective = await Promise.all(
    candidates.map(async (candidate) => {
      const plan = await planAt(context, [candidate], [image], start);
      const arrived = plan ? countArrived(await renderer.at(plan), image, registryProxy) : 0;
      return arrived > countArrived(rendered, image, registryProxy) ? [candidate] : [];
    }),
  );
  return effective.flat();
}

/** An edit of the places that move the `faulty` images, on top of `start`, if the render proves it whole. */
export async function searchPlaces(
  context: TrialContext,
  faulty: string[],
  named: string[],
  start?: ImagePlan,
): Promise<SearchResult | undefined> {
  const candidates: Candidate[] = [];
  for (const image of faulty) candidates.push(...(await effectiveCandidates(context, image, start)));
  const plan = candidates.length > 0 && (await planAt(context, candidates, start ? faulty : context.images, start));
  const trial = plan && (await tryOut(context, plan, named));
  return trial && trial.kind === 'proven' ? { trial, candidates } : undefined;
}
