// The values in an app's own files that could be what sets an image, since they hold a version that it renders with.
import { posix } from 'node:path';
import type { Application } from '../../domain/common/application.js';
import { withoutCredentials } from '../../domain/common/files.js';
import { sameRepository, splitImage } from '../../domain/common/image.js';
import { nestedYaml } from '../containers.js';
import type { AppContext } from '../find-places.js';
import type { Scope } from '../place.js';
import { type Doc, isWithin, joinPath, unlessRefused } from '../repo.js';
import { isGit, targetKey, targetOf } from '../revisions.js';
import { editedSources } from '../source.js';
import { annotationEntries } from '../write-to/annotation.js';
import { envValues, isEnvFile, isTemplate, maskedYaml } from '../write-to/text-files.js';
import { childrenOf, type Data, type Path, textAt } from '../yaml/data.js';
import { formatKey } from '../yaml/key-path.js';
import { placesOf } from './findings.js';
import type { RenderedApp } from './rendered-app.js';

/** Each costs a render. */
const MAX_CANDIDATES = 12;

export interface Candidate {
  /** As `slipway/write-to` would name it. */
  entry: string;
  /** Templates, `.env` files, a chart's `appVersion` and bases are edited only where someone has named them. */
  needsAnnotation: boolean;
}

function scalarsIn(data: Data | undefined, path: Path = []): [Path, string][] {
  const inner = typeof data === 'string' ? nestedYaml(data) : data;
  if (typeof data === 'string' && !inner) return [[path, data.trim()]];
  return childrenOf(inner).flatMap(([key, child]) => scalarsIn(child, [...path, key]));
}

function keyedValues(doc: Doc, images: string[]): [key: string, value: string][] {
  if (isEnvFile(doc)) return envValues(doc.text).map(({ key, value }) => [formatKey([key]), value]);
  const documents = isTemplate(doc) ? maskedYaml(doc.text)?.data : doc.data;
  if (!documents) return images.filter((image) => doc.text.includes(image)).map((image) => ['image', image]);
  if (textAt(documents, 0, 'sops', 'mac')) return [];
  return documents.flatMap((data) => scalarsIn(data)).map(([path, value]) => [formatKey(path), value]);
}

/** Lower is likelier; undefined if the value has nothing of the image. */
function rankOf(key: string, text: string, image: string, isInTemplate: boolean): number | undefined {
  const value = text.slice(text.indexOf('=') + 1);
  const { name, tag, digest } = splitImage(image);
  const version = image.slice(name.length);
  if (value === image || image.endsWith(`/${value}`)) return 0;
  if (version && value.endsWith(version) && (isInTemplate || sameRepository(value, image))) return 0;
  if (!value || ![tag, digest, version.slice(1)].includes(value) || /apiVersion$/.test(key)) return undefined;
  return /tag|image|digest/i.test(key) ? 1 : 2;
}

export async function candidatesFor(scope: Scope, wanted: string, rendered: RenderedApp): Promise<Candidate[]> {
  const images = [...new Set(placesOf(rendered.images, wanted, scope.registryProxy).map(({ image }) => image))];
  const clues = images.map(splitImage).map(({ name, tag, digest }) => tag ?? digest ?? posix.basename(name));
  const sources = editedSources(scope.app).filter(isGit);
  const hasOneTarget = new Set(sources.map(targetOf).map(targetKey)).size === 1;
  const found = new Map<string, Candidate & { rank: number }>();

  async function search(doc: Doc): Promise<void> {
    if (!clues.some((clue) => doc.text.includes(clue))) return;
    const { repoURL, branch } = doc.repo.target;
    const ref = branch === 'HEAD' ? '' : `?ref=${branch}`;
    const file = hasOneTarget ? doc.path : `${withoutCredentials(repoURL)}//${doc.path}${ref}`;
    const isInSource = sources.some(({ path }) => path && isWithin(joinPath(path), doc.path));
    const isBase = rendered.usesKustomize && !isInSource;
    const needsAnnotation = isBase || isEnvFile(doc) || /(^|\/)(Chart\.yaml$|templates\/)/.test(doc.path);
    for (const [key, value] of keyedValues(doc, images)) {
      const rank = Math.min(...images.map((image) => rankOf(key, value, image, isTemplate(doc)) ?? Infinity));
      const entry = `${splitImage(wanted).name}=${file}#${key}`;
      if (rank === Infinity || /[,\n]/.test(entry) || (await scope.whyNotEditable(doc))) continue;
      found.set(entry, { entry, needsAnnotation, rank });
    }
  }

  for (const { target, path } of rendered.inputs) {
    const repo = await scope.open(target.repoURL, target.branch);
    // A chart's other files need not be YAML.
    if (repo) await unlessRefused(repo.doc(path).then(search));
  }
  return [...found.values()].sort((one, other) => one.rank - other.rank).slice(0, MAX_CANDIDATES);
}

/** The app as if `slipway/write-to` named these places, and no others for their images. */
export function naming({ app, registryProxy }: AppContext, candidates: Candidate[]): Application {
  const imageOf = (entry: string): string => entry.slice(0, entry.indexOf('=')).trim();
  const entries = candidates.map(({ entry }) => entry);
  const kept = annotationEntries(app).filter(
    (own) => !entries.some((entry) => sameRepository(imageOf(own), imageOf(entry), registryProxy)),
  );
  const annotations = { ...app.metadata.annotations, 'slipway/write-to': [...kept, ...entries].join('\n') };
  return { ...app, metadata: { ...app.metadata, annotations } };
}
