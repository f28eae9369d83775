// The files' shape proposes an edit, and the render decides.
import { Refusal } from '../../domain/common/errors.js';
import type { Target } from '../../domain/common/files.js';
import { conflict, parseImage, sameRepository, satisfies, splitImage } from '../../domain/common/image.js';
import { settingsOf } from '../../domain/rollout/annotations.js';
import { type AppContext, imagesSetBy } from '../find-places.js';
import { type ImagePlan, planImages } from '../plan.js';
import { unlessRefused } from '../repo.js';
import type { OtherApps } from '../sharing.js';
import { writeTargets } from '../targets.js';
import { isKnown, versionOf } from '../version.js';
import { mayHaveEffect, whyIncomplete } from './doubt.js';
import { isEverywhere, isVersion, placesOf } from './findings.js';
import { AppRenderer, type Render, withEdit } from './rendered-app.js';
import { type CheckedPlan, provenPlan, refusalFor, unchecked } from './report.js';
import { searchPlaces, type SearchResult } from './search.js';
import { type Trial, type TrialContext, tryOut } from './trial.js';

export interface CheckContext extends AppContext, OtherApps {
  render: Render;
  /** A rollback is better made in most places than in none. */
  isRollback?: boolean;
}

type Proven = Trial & { kind: 'proven' };

/** Some charts take a tag or a digest, but not both. So the tag is left alone, and then emptied. */
async function tryDigestsAlone(context: TrialContext, { edited, named }: ImagePlan): Promise<Proven | undefined> {
  if (!edited.some((image) => splitImage(image).digest)) return undefined;
  for (const tag of ['', ':']) {
    const images = context.images
      .map(splitImage)
      .map(({ name, digest }, index) => (digest ? `${name}${tag}@${digest}` : (context.images[index] ?? name)));
    const plan = await unlessRefused(planImages(context, images));
    const trial = plan && (await tryOut(context, { ...plan, edited, named }));
    if (trial?.kind === 'proven') return trial;
  }
  return undefined;
}

/** Verdicts and the status page read versions from the files' shape, so an edit that they would misread needs naming. */
async function mayWriteUnasked(context: TrialContext, { trial, candidates }: SearchResult): Promise<boolean> {
  if (candidates.some(({ needsAnnotation }) => needsAnnotation)) return false;
  const read = await unlessRefused(imagesSetBy(withEdit(context, trial.plan)));
  return !conflict(context.images, read ?? [], context.registryProxy);
}

async function repair(
  context: TrialContext & CheckContext,
  { plan, faults }: Trial & { kind: 'wrong' },
): Promise<CheckedPlan> {
  const before = await context.before;
  const withDigests = await tryDigestsAlone(context, plan);
  if (withDigests) return provenPlan(context, before, withDigests);

  const faulty = faults.flatMap((fault) =>
    'image' in fault ? fault.image : fault.kind === 'broken' ? plan.edited : [],
  );
  const isPartlyRight = faults.every(({ kind }) => kind === 'left-behind');
  const isNamed = faulty.some((image) => plan.named.includes(image));
  let found: SearchResult | undefined;
  for (const start of isPartlyRight ? [plan, undefined] : [undefined]) {
    found = await searchPlaces(context, faulty, plan.named, start);
    if (found && !isNamed && (await mayWriteUnasked(context, found))) return provenPlan(context, before, found.trial);
  }
  const refusal = refusalFor(context, before, faults[0], plan, found?.candidates);
  if (!context.isRollback || !isPartlyRight) throw refusal;
  const warning = 'The rollback leaves the image on its present version in a place that slipway does not edit.';
  return unchecked({ ...plan, warnings: [...plan.warnings, warning] }, 'a place stays behind');
}

/** Plans only the other images, since those in `current` render as wanted although the files' shape does not show it. */
async function planWithout(context: TrialContext, current: string[]): Promise<CheckedPlan | undefined> {
  const { images, registryProxy } = context;
  const before = await context.before;
  const isRendered = (wanted: string): boolean =>
    before.images.some(({ image }) => satisfies(image, wanted, registryProxy));
  if (current.length === 0 || !current.every(isRendered)) return undefined;
  const others = images.filter((image) => !current.includes(image));
  const plan = others.length > 0 ? await unlessRefused(planImages(context, others)) : emptyPlan(context);
  const trial = plan && (await tryOut(context, { ...plan, previousImages: [...plan.previousImages, ...current] }));
  if (trial?.kind === 'undecided') return unchecked(trial.plan, trial.reason);
  return trial?.kind === 'proven' ? provenPlan(context, before, trial) : undefined;
}

/**
 * The edited images that render as wanted already, and would only get a key that nothing reads.
 * Never one whose edit may act past the render: that uses the live spec, which may lag behind a parent's file in git.
 */
async function needlesslyEdited(context: TrialContext, { edited, named }: ImagePlan): Promise<string[]> {
  const { app, renderer, registryProxy } = context;
  const before = await context.before;
  const needless: string[] = [];
  for (const image of edited) {
    if (named.includes(image) || !isEverywhere(before.images, image, registryProxy)) continue;
    const edit = await unlessRefused(planImages(context, [image]));
    if (!edit) continue;
    const after = await renderer.at(edit);
    if (!mayHaveEffect(image, { app, edit, before, after, registryProxy })) needless.push(image);
  }
  return needless;
}

/** The files' shape gave no edit. The render may still show an image that they hide. */
async function planWithoutProposal(context: TrialContext, refusal: Refusal): Promise<CheckedPlan> {
  const before = await context.before;
  if (refusal.code !== 'image-not-found' || whyIncomplete(before)) throw refusal;
  const faulty: string[] = [];
  for (const image of context.images) if (!(await unlessRefused(planImages(context, [image])))) faulty.push(image);
  const placesFor = (image: string): ReturnType<typeof placesOf> =>
    placesOf(before.images, image, context.registryProxy);
  const image = faulty.find((one) => !isEverywhere(before.images, one, context.registryProxy)) ?? faulty[0];
  if (!image || faulty.some((one) => placesFor(one).length === 0)) throw refusal;

  const isCurrent = faulty.every((one) => isEverywhere(before.images, one, context.registryProxy));
  const found = isCurrent ? undefined : await searchPlaces(context, faulty, []);
  if (found && (await mayWriteUnasked(context, found))) return provenPlan(context, before, found.trial);
  const ofOthers = await planWithout(context, faulty);
  if (ofOthers) return ofOthers;
  throw refusalFor(
    context,
    before,
    {
      kind: 'no-effect',
      image,
      places: placesFor(image).filter((place) => !isVersion(place.image, image, context.registryProxy)),
    },
    undefined,
    found?.candidates,
  );
}

function emptyPlan({ app, images, registryProxy }: TrialContext): ImagePlan {
  const [target] = writeTargets(app, images, registryProxy) as [Target];
  return { target, changes: [], previousImages: [], edited: [], named: [], unwritten: [], warnings: [] };
}

/** Like `planImages`, and renders the app before and after. Throws a `Refusal` if no edit renders as it should. */
export async function planCheckedImages(given: CheckContext, images: string[]): Promise<CheckedPlan> {
  if (!settingsOf(given.app).checkRender)
    return unchecked(await planImages(given, images), 'slipway/check-render is "false"');
  const renderer = new AppRenderer(given, given.render);
  const context = { ...given, images, renderer, before: renderer.at() };
  // A refusal may end the plan before anything waits for this render.
  context.before.catch(() => undefined);

  let plan: ImagePlan;
  try {
    plan = await planImages(given, images);
  } catch (error) {
    if (error instanceof Refusal) return planWithoutProposal(context, error);
    throw error;
  }
  const trial = await tryOut(context, plan);
  const ofOthers = await planWithout(context, await needlesslyEdited(context, plan));
  if (ofOthers) return ofOthers;
  if (trial.kind === 'undecided') return unchecked(plan, trial.reason);
  return trial.kind === 'proven' ? provenPlan(context, await context.before, trial) : repair(context, trial);
}

/** The images that git sets for the app, with those that only a render shows. */
export async function imagesRenderedOrSetBy(context: AppContext & Pick<CheckContext, 'render'>): Promise<string[]> {
  const read = await imagesSetBy(context);
  if (!settingsOf(context.app).checkRender) return read;
  const { images } = await new AppRenderer(context, context.render).at();
  const isUnread = (image: string): boolean =>
    !read.some((other) => sameRepository(other, image, context.registryProxy));
  return [
    ...new Set([
      ...read,
      ...images
        .map(({ image }) => image)
        .filter((image) => parseImage(image) && isKnown(versionOf(image)) && isUnread(image)),
    ]),
  ];
}
