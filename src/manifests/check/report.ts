// What a render showed, in words and in a plan.
import { appId } from '../../domain/common/app-id.js';
import type { Application } from '../../domain/common/application.js';
import { Refusal } from '../../domain/common/errors.js';
import { formatImage, sameRepository, splitImage } from '../../domain/common/image.js';
import { shortList } from '../../domain/common/text.js';
import type { ImagePlan } from '../plan.js';
import { cannotWrite } from '../repo.js';
import { isKnown, versionOf } from '../version.js';
import type { Candidate } from './candidates.js';
import { isVersion, placesOf, replacedPlaces } from './findings.js';
import type { RenderedApp, RenderedImage } from './rendered-app.js';
import type { Fault, Trial, TrialContext } from './trial.js';

const MAX_LISTED = 5;
const MAX_WORKLOADS = 100;
const MAX_IMAGES_LISTED = 20;

export interface CheckedPlan extends ImagePlan {
  /** Whether a render proved the edit. */
  rendered: boolean;
  /** Why not, as a clause. */
  whyNotRendered?: string;
  /** The resources that name a requested or moved image, each with those images. */
  workloads: { resource: string; images: string[] }[];
}

export const unchecked = (plan: ImagePlan, whyNotRendered: string): CheckedPlan => ({
  ...plan,
  rendered: false,
  whyNotRendered,
  workloads: [],
});

const listed = (items: string[], limit = MAX_LISTED): string => shortList([...new Set(items)], limit);

/** A template may have put anything into the field, so only what looks like an image is shown. */
const shown = (image: string): string => (/^[\w./:@+-]{1,300}$/.test(image) ? image : 'a malformed image');
const describe = (places: RenderedImage[]): string =>
  listed(places.map(({ image, resource }) => `${shown(image)} in ${resource}`));

function notRun(app: Application, image: string, { images }: RenderedApp): Refusal {
  const others = listed(
    images.map((one) => shown(one.image)),
    MAX_IMAGES_LISTED,
  );
  return new Refusal(
    'image-not-found',
    `${appId(app)} does not run the image ${splitImage(image).name}: its manifests render with ${others || 'no image'}. Check the name, and that what uses it is switched on.`,
  );
}

function causeAndRemedy(fault: Exclude<Fault, { kind: 'absent' }>): [cause: string, remedy: string] {
  const ownValue = 'Have the manifests take the tag from a file that only this app reads';
  switch (fault.kind) {
    case 'broken':
      return [
        `the app would no longer render, since ${fault.reason}`,
        'Deploy a tag or digest of the form that the app accepts, or correct its files',
      ];
    case 'aliased':
      return [
        `a YAML alias would change ${fault.key} too, and render ${describe(fault.places)}`,
        'Deploy both in one rollout, or give each a tag of its own',
      ];
    case 'mangled':
      return [`it would render as ${describe(fault.places)}`, 'Have the template print the version as it is given'];
    case 'left-behind':
      return [
        `${describe(fault.places)} would stay behind`,
        `${ownValue}, or name just the places to change in the annotation slipway/write-to`,
      ];
    case 'no-effect':
      return [`the app would still render ${describe(fault.places) || 'without it'}`, ownValue];
  }
}

/** `proven` are places whose edit rendered as it should. */
export function refusalFor(
  { app, images }: TrialContext,
  before: RenderedApp,
  fault: Fault,
  plan: ImagePlan | undefined,
  proven?: Candidate[],
): Refusal {
  if (fault.kind === 'absent') return notRun(app, fault.image, before);
  const [cause, remedy] = causeAndRemedy(fault);
  const files = listed(plan?.changes.map(({ path }) => path) ?? []);
  const context = files
    ? `with ${files} edited, `
    : plan
      ? 'its usual place has that version, but '
      : 'no usual place sets it, and ';
  const wayOut = proven
    ? `This renders as it should: set the annotation slipway/write-to to ${proven.map(({ entry }) => entry).join(',')}`
    : `${remedy}.`;
  return cannotWrite(
    `Cannot write ${'image' in fault ? fault.image : images.join(', ')}: ${context}${cause}. ${wayOut}`,
  );
}

/** What ran before, which the files' shape may have got wrong, as with a default in a template. */
function previousImagesOf(
  { images, registryProxy }: TrialContext,
  plan: ImagePlan,
  replaced: RenderedImage[],
  moved: RenderedImage[],
): string[] {
  return images.flatMap((wanted) => {
    const read = plan.previousImages.find((image) => sameRepository(image, wanted, registryProxy));
    const old = placesOf(replaced, wanted, registryProxy).map(({ image }) => image);
    const isConfirmed = read && old.some((image) => isVersion(image, read, registryProxy));
    // With several versions of one image moving, the render does not say which one was replaced by the wanted one.
    if (isConfirmed || old.length === 0 || placesOf(moved, wanted, registryProxy).length > 0) return read ?? [];
    const version = old.map(versionOf).find(isKnown);
    return version ? formatImage({ name: splitImage(wanted).name, ...version }) : [];
  });
}

/** An old image may also be in an argument or a variable, where slipway cannot tell whether it should follow. */
function leftoverWarnings(replaced: RenderedImage[], after: RenderedApp): string[] {
  const gone = new Set(
    replaced.map(({ image }) => image).filter((image) => !after.images.some((one) => one.image === image)),
  );
  const words = after.documents
    .filter(
      (document) => !/\bkind"?: *["']?Secret\b/.test(document) && [...gone].some((image) => document.includes(image)),
    )
    .flatMap((document) => document.replace(/(^|\s)#.*/g, '').split(/[^\w./:@-]+/));
  const left = [...gone].filter((image) => isKnown(versionOf(image)) && words.includes(image));
  return left.length > 0 ? [`The manifests still mention ${listed(left)}, in a field that slipway does not edit.`] : [];
}

export function provenPlan(
  context: TrialContext,
  before: RenderedApp,
  { plan, after, moved, pinned }: Trial & { kind: 'proven' },
): CheckedPlan {
  const replaced = replacedPlaces({ before: before.images, after: after.images });
  const requested = context.images.flatMap((wanted) => placesOf(after.images, wanted, context.registryProxy));
  const byResource = new Map<string, Set<string>>();
  for (const { resource, image } of [...requested, ...moved])
    byResource.set(resource, (byResource.get(resource) ?? new Set<string>()).add(shown(image)));
  return {
    ...plan,
    rendered: true,
    previousImages: previousImagesOf(context, plan, replaced, moved),
    warnings: [
      ...plan.warnings,
      ...(moved.length > 0 ? [`The same edit also sets ${describe(moved)}.`] : []),
      ...(pinned.length > 0 ? [`${describe(pinned)} stays as it is, since something else sets it.`] : []),
      ...leftoverWarnings(replaced, after),
    ],
    workloads: [...byResource].slice(0, MAX_WORKLOADS).map(([resource, images]) => ({ resource, images: [...images] })),
  };
}
