// Finds every place that sets one of an Application's images.
import { appId } from '../domain/common/app-id.js';
import type { Application, Source } from '../domain/common/application.js';
import { Refusal } from '../domain/common/errors.js';
import { type OpenFiles, REPOSITORY_SETTINGS, type Target } from '../domain/common/files.js';
import { formatImage, sameRepository } from '../domain/common/image.js';
import { shortList } from '../domain/common/text.js';
import { watchedImages, watcherPlaces } from './argo-watcher.js';
import { directoryPlaces } from './directory.js';
import { helmPlaces } from './helm/places.js';
import { kustomizePlaces } from './kustomize/places.js';
import type { FoundImage, Place, Scope } from './place.js';
import { type Doc, Repo } from './repo.js';
import { describeTarget, targetKey, whyNotABranch } from './revisions.js';
import { type OtherApps, readersOf } from './sharing.js';
import { editedSources, renderedSource } from './source.js';
import { isKnown } from './version.js';
import { writeToEntries } from './write-to/annotation.js';
import { writeToPlaces } from './write-to/places.js';

export interface AppContext {
  app: Application;
  open: OpenFiles;
  argoNamespace: string;
  registryProxy?: string;
  commitOf?: Scope['commitOf'];
  mergesValueDocuments?: Scope['mergesValueDocuments'];
  /** Called before the work may take long, as when it moves to a thread. What it throws ends the work. */
  onSlow?: () => void;
}

/** Opens each repository once, and keeps the edits made to it. */
export class Workspace implements Scope {
  readonly app: Application;
  readonly argoNamespace: string;
  readonly registryProxy?: string;
  readonly warnings = new Set<string>();
  readonly unreadParts = new Set<string>();
  readonly repos = new Map<string, Repo | undefined>();
  private readonly editChecks = new Map<Doc, Promise<string | undefined>>();

  constructor(
    private readonly context: AppContext & Partial<OtherApps>,
    private readonly overrideMergeKeys = false,
  ) {
    ({ app: this.app, argoNamespace: this.argoNamespace, registryProxy: this.registryProxy } = context);
  }

  async open(repoURL: string, revision: string | undefined): Promise<Repo | undefined> {
    const target: Target = { repoURL, branch: revision || 'HEAD' };
    const key = targetKey(target);
    if (!this.repos.has(key)) {
      const files = await this.context.open(repoURL, target.branch);
      this.repos.set(key, files && new Repo(target, files, this.overrideMergeKeys));
      if (!files) this.unreadParts.add(`${describeTarget(target)} is not in ${REPOSITORY_SETTINGS}.`);
    }
    return this.repos.get(key);
  }

  commitOf(source: Source): string | undefined {
    return this.context.commitOf?.(source);
  }

  async mergesValueDocuments(): Promise<boolean> {
    return (await this.context.mergesValueDocuments?.()) ?? true;
  }

  whyNotEditable(doc: Doc): Promise<string | undefined> {
    const why = this.editChecks.get(doc) ?? this.checkEditable(doc);
    this.editChecks.set(doc, why);
    return why;
  }

  private async checkEditable(doc: Doc): Promise<string | undefined> {
    const notABranch = whyNotABranch(doc.repo.target);
    if (notABranch) return notABranch;
    const others = (this.context.others ?? []).filter((other) => appId(other) !== appId(this.app));
    const readers = await readersOf(doc, { ...this.context, others });
    return readers.length > 0 ? `${doc.path} is shared with ${shortList(readers)}` : undefined;
  }
}

export function matchesImage(
  { names }: FoundImage,
  image: string,
  { registryProxy }: Pick<Scope, 'registryProxy'>,
): boolean {
  return names.some((name) => sameRepository(name, image, registryProxy));
}

/** The places that annotations name. `isWanted` keeps a fault in one image's annotation from stopping another image. */
export async function namedPlaces(
  scope: Scope,
  isWanted: (image: string) => boolean,
): Promise<{ places: Place[]; otherImages: FoundImage[] }> {
  const entries = writeToEntries(scope.app).filter(({ image }) => isWanted(image));
  const { places, otherImages } = await writeToPlaces(scope, entries);
  const watched = watchedImages(scope.app).filter(
    ({ image }) => isWanted(image) && !places.some((place) => matchesImage(place, image, scope)),
  );
  return { places: [...places, ...(await watcherPlaces(scope, watched))], otherImages };
}

async function placesOfSource(scope: Scope, spec: Source): Promise<Place[]> {
  const source = await renderedSource(scope, spec);
  if (source?.kind === 'helm') return helmPlaces(scope, source);
  if (source?.repo && source.kind === 'kustomize') return kustomizePlaces(scope, source, source.repo);
  if (source?.repo && source.kind === 'directory') return directoryPlaces(scope, source, source.repo);
  if (source) scope.unreadParts.add('What a plugin renders cannot be seen.');
  return [];
}

export async function detectedPlaces(scope: Scope): Promise<Place[]> {
  const places: Place[] = [];
  for (const spec of editedSources(scope.app)) places.push(...(await placesOfSource(scope, spec)));
  return places;
}

export function imagesOf(found: FoundImage[]): string[] {
  const known = found.filter(({ version }) => isKnown(version));
  return [...new Set(known.flatMap(({ names, version }) => names.map((name) => formatImage({ name, ...version }))))];
}

/** The images that the sources set, as far as can be seen. Throws a `Refusal` if a file that matters cannot be read. */
export async function imagesSetBy(context: AppContext): Promise<string[]> {
  const scope = new Workspace(context);
  let firstRefusal: Refusal | undefined;
  const emptyIfRefused = async (work: Promise<Place[]>): Promise<Place[]> => {
    try {
      return await work;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      firstRefusal ??= error;
      return [];
    }
  };
  // One image at a time, since a plan for one image gets past a fault in the place of another.
  const named: Place[] = [];
  for (const name of new Set([...writeToEntries(scope.app), ...watchedImages(scope.app)].map(({ image }) => image))) {
    named.push(...(await emptyIfRefused(namedPlaces(scope, (image) => image === name).then(({ places }) => places))));
  }
  const detected = await emptyIfRefused(detectedPlaces(scope));
  if (firstRefusal && named.length + detected.length === 0) throw firstRefusal;
  const unnamed = detected.filter(
    (place) => !named.some(({ names }) => names.some((name) => matchesImage(place, name, scope))),
  );
  return imagesOf([...named, ...unnamed]);
}
