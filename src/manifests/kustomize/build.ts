// The images that `kustomize build` would print, and what sets each.
import { formatImage, type ImageRef } from '../../domain/common/image.js';
import { containerImages, mayNameImage } from '../containers.js';
import { chartsIn } from '../helm/charts.js';
import { imageValues } from '../helm/image-values.js';
import { defaultLayers, fileLayers, type Layer, mergeLayers, setInLayer, strongestLayerWith } from '../helm/layers.js';
import { type Doc, readingYaml, type Repo } from '../repo.js';
import { isKnown, withVersion } from '../version.js';
import { at, type Data, listAt, merge, type Path, textAt } from '../yaml/data.js';
import { parseYaml } from '../yaml/file.js';
import { applyEntry, entriesIn, type Entry, matches, writeEntry } from './entries.js';
import { type ContainerIdentity, effectsOf } from './patches.js';
import { chartDirectory, chartValueFiles, type Kustomization, type PatchEntry, patchesOf } from './tree.js';

/** The line that set an image's version. */
export interface ImageLine {
  doc: Doc;
  /** The kustomization that lists `doc`, or is it. */
  listedBy: Kustomization;
  write?(wanted: ImageRef): void;
}

/** One container's image. */
export interface ImageUse extends ContainerIdentity {
  image: string;
  line?: ImageLine;
}

function lineAt(doc: Doc, listedBy: Kustomization, path: Path, image: string): ImageLine {
  return { doc, listedBy, write: (wanted) => doc.set(path, withVersion(image, wanted)) };
}

async function chartUses(repo: Repo, kustomization: Kustomization, chart: Data, index: number): Promise<ImageUse[]> {
  const { main, additional } = chartValueFiles(kustomization, chart);
  const read = async (path: string): Promise<Layer[]> => fileLayers({}, 'file', await repo.doc(path));
  const inline: Layer = {
    kind: 'inline',
    data: at(chart, ['valuesInline']) ?? new Map(),
    doc: kustomization.doc,
    root: [0, 'helmCharts', index, 'valuesInline'],
    prefix: [],
  };
  const files = main ? await read(main) : [];
  const orders: Record<string, Layer[]> = { merge: [inline, ...files], replace: [inline] };
  const layers = [
    ...(await defaultLayers(repo, await chartsIn(repo, chartDirectory(kustomization, chart)))),
    ...(orders[textAt(chart, 'valuesMerge') ?? ''] ?? [...files, inline]),
    ...(await Promise.all(additional.map(read))).flat(),
  ];
  return imageValues(mergeLayers(layers)).map(({ names: [name = ''], version, nameKey, tagKey, updates }) => {
    const layer = strongestLayerWith(layers, tagKey) ?? strongestLayerWith(layers, nameKey);
    const image = formatImage({ name, ...version });
    const doc = layer?.doc;
    if (!doc) return { image };
    const write = (wanted: ImageRef): void => {
      for (const [key, value] of updates(wanted, doc.path)) setInLayer(layer, doc, key, value);
    };
    return { image, line: { doc, listedBy: kustomization, write: layer.kind === 'defaults' ? undefined : write } };
  });
}

/** `listedBy` is absent for a patch in the Application's spec. */
export async function applyPatch(
  repo: Repo,
  uses: ImageUse[],
  patch: PatchEntry,
  listedBy?: Kustomization,
): Promise<ImageUse[]> {
  const file = patch.file === undefined ? undefined : await repo.doc(patch.file);
  const text = file?.text ?? patch.text ?? '';
  if (!/containers|\$patch/i.test(text)) return uses;
  const subject = `A patch in ${listedBy?.doc.path ?? "the Application's spec"}`;
  const documents = file?.data ?? readingYaml(subject, () => parseYaml(text).data);

  return effectsOf(documents, patch.target).reduce((before, { affects, sets }) => {
    if (!sets) return before.filter((use) => !affects(use));
    const { image, path, added } = sets;
    const inline = [...patch.path, ...path.slice(1)];
    const line = listedBy && lineAt(file ?? listedBy.doc, listedBy, file ? path : inline, image);
    if (!before.some(affects)) return [...before, { ...added, image, line }];
    return before.map((use) => (affects(use) ? { ...use, image, line } : use));
  }, uses);
}

/** Everything up to the kustomization's own `images`. A component starts with the `inherited` uses of its parent. */
export async function usesBeforeImages(
  repo: Repo,
  kustomization: Kustomization,
  inherited: ImageUse[] = [],
): Promise<ImageUse[]> {
  let uses = [...inherited];
  for (const resource of kustomization.resources) {
    if ('base' in resource) uses.push(...(await build(repo, resource.base)));
    if (!('file' in resource)) continue;
    const doc = await repo.doc(resource.file);
    if (!mayNameImage(doc.text)) continue;
    for (const { path, ...use } of containerImages(doc.data)) {
      uses.push({ ...use, line: lineAt(doc, kustomization, path, use.image) });
    }
  }
  for (const [index, chart] of listAt(kustomization.data, 'helmCharts').entries()) {
    uses.push(...(await chartUses(repo, kustomization, chart, index)));
  }
  for (const component of kustomization.components) {
    if ('base' in component) uses = await build(repo, component.base, uses);
  }
  for (const patch of patchesOf(kustomization)) uses = await applyPatch(repo, uses, patch, kustomization);
  return uses;
}

/** The image after each entry in turn, and the entries that matched it. */
export function applyEntries(entries: Entry[], before: string): { image: string; matched: Entry[] } {
  let image = before;
  const matched = entries.filter((entry) => {
    const isMatch = matches(entry, image);
    if (isMatch) image = applyEntry(entry, image);
    return isMatch;
  });
  return { image, matched };
}

/** The labels and annotations that a kustomization gives its resources, by which a later patch may select them. */
function addedMetadata(data: Data): Data {
  const merged = (maps: (Data | undefined)[]): Data =>
    maps.reduce<Data>((all, one) => (one ? merge(all, one) : all), new Map());
  const labels = [at(data, ['commonLabels']), ...listAt(data, 'labels').map((entry) => at(entry, ['pairs']))];
  return new Map([
    ['labels', merged(labels)],
    ['annotations', merged([at(data, ['commonAnnotations'])])],
  ]);
}

async function build(repo: Repo, kustomization: Kustomization, inherited?: ImageUse[]): Promise<ImageUse[]> {
  const { doc, data } = kustomization;
  const entries = entriesIn(doc);
  const renamed = (name: string): string =>
    (textAt(data, 'namePrefix') ?? '') + name + (textAt(data, 'nameSuffix') ?? '');
  const uses = (await usesBeforeImages(repo, kustomization, inherited)).map((use): ImageUse => {
    const { image, matched } = applyEntries(entries, use.image);
    const entry = entries.findLast((one) => matched.includes(one) && isKnown(one.version));
    const line = entry
      ? { doc, listedBy: kustomization, write: (wanted: ImageRef) => writeEntry(entry, wanted) }
      : use.line;
    const laterNames = [...(use.laterNames ?? []), renamed(use.laterNames?.at(-1) ?? use.resource ?? '')];
    return { ...use, image, line, laterNames, metadata: merge(use.metadata, addedMetadata(data)) };
  });
  if (!hasUnreadParts(kustomization)) return uses;
  // An entry is the only sign of an image in a part that cannot be seen.
  const impliedImages = entries
    .map((entry) => applyEntry(entry, entry.name))
    .filter((image) => !uses.some((use) => use.image === image));
  return [...uses, ...impliedImages.map((image) => ({ image, line: { doc, listedBy: kustomization } }))];
}

export function hasUnreadParts({ resources, components, data }: Kustomization): boolean {
  const hasRemotePart = [...resources, ...components].some(
    (resource) => 'url' in resource || ('base' in resource && hasUnreadParts(resource.base)),
  );
  return hasRemotePart || ['helmCharts', 'generators'].some((key) => listAt(data, key).length > 0);
}
