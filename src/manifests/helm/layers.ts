// Everything that gives a chart values, in Helm's order.
import { PARAMETERS } from '../override-file.js';
import type { Scope } from '../place.js';
import { type Doc, joinPath, readingYaml, type Repo } from '../repo.js';
import { type RenderedSource, settingAt } from '../source.js';
import { at, type Data, listAt, merge, type Path, textAt, withValue } from '../yaml/data.js';
import { parseYaml } from '../yaml/file.js';
import { parseKey } from '../yaml/key-path.js';
import type { Chart } from './charts.js';
import { valueFilesOf } from './value-files.js';

export interface Layer {
  kind: 'defaults' | 'file' | 'inline' | 'parameter';
  /** As the top chart sees it. */
  data: Data;
  /** Absent for the Application's spec. */
  doc?: Doc;
  /** Where in `doc` the values start. */
  root: Path;
  /** The part of a key that is not written in `doc`: a subchart's name, or all of a parameter's. */
  prefix: Path;
}

/** A value file that cannot be read. It comes after the first `position` layers. */
export interface UnreadValueFile {
  position: number;
  kind: 'remote' | 'forbidden' | 'missing';
  entry: string;
}

/** Helm 4, which Argo CD has from 3.5, merges every document of a value file. Helm 3 reads only the first. */
export async function documentsRead<T>(scope: Pick<Scope, 'mergesValueDocuments'>, documents: T[]): Promise<T[]> {
  return documents.length > 1 && (await scope.mergesValueDocuments?.()) === false ? documents.slice(0, 1) : documents;
}

/** One for each document that Helm reads. */
export async function fileLayers(
  scope: Pick<Scope, 'mergesValueDocuments'>,
  kind: Layer['kind'],
  doc: Doc,
  prefix: Path = [],
): Promise<Layer[]> {
  const documents = [doc.data[0], ...doc.data.slice(1)].map((data, index) => ({ data, index }));
  const withValues = documents.filter(({ data, index }) => index === 0 || data instanceof Map);
  return (await documentsRead(scope, withValues)).map(({ data, index }) => {
    return { kind, data: withValue(null, prefix, data instanceof Map ? data : new Map()), doc, root: [index], prefix };
  });
}

/** Helm lays the top chart's `global` over a subchart's, so that part is read, and overridden, at the top. */
function subchartLayers(layer: Layer): Layer[] {
  const { prefix } = layer;
  const global = at(layer.data, [...prefix, 'global']);
  if (!(global instanceof Map)) return [layer];
  return [
    { ...layer, data: withValue(layer.data, [...prefix, 'global'], undefined) },
    { ...layer, data: new Map([['global', global]]), prefix: [] },
  ];
}

export async function defaultLayers(
  repo: Repo,
  charts: Chart[],
  scope: Pick<Scope, 'mergesValueDocuments'> = {},
): Promise<Layer[]> {
  const layers: Layer[] = [];
  for (const { directory, prefix } of charts.filter(({ isInGit }) => isInGit).toReversed()) {
    const doc = await repo.doc(joinPath(directory, 'values.yaml'));
    const own = doc.exists ? await fileLayers(scope, 'defaults', doc, prefix) : [];
    layers.push(...(prefix.length > 0 ? own.flatMap(subchartLayers) : own));
  }
  return layers;
}

/** `valuesObject` if there is one, else `values`: Argo CD does not merge the two. */
function inlineLayers(source: RenderedSource): Layer[] {
  const key = at(source.data, ['helm', 'valuesObject']) ? 'valuesObject' : 'values';
  const settings = key === 'values' ? [settingAt(source, ['helm', key])] : source.settings;
  return settings.flatMap((setting) => {
    const inline = at(setting?.data, ['helm', key]);
    const subject = `helm.values in ${setting?.doc?.path ?? "the Application's spec"}`;
    const data = typeof inline === 'string' ? readingYaml(subject, () => parseYaml(inline).data[0]) : inline;
    return data instanceof Map ? { kind: 'inline', data, doc: setting?.doc, root: [0, 'helm', key], prefix: [] } : [];
  });
}

/** Argo CD passes those with `forceString` as `--set-string`, which Helm applies last. */
function parameterLayers(source: RenderedSource): Layer[] {
  const isForced = (parameter: Data): number => Number(textAt(parameter, 'forceString') === 'true');
  const doc = settingAt(source, PARAMETERS)?.doc;
  return listAt(source.data, ...PARAMETERS)
    .toSorted((one, other) => isForced(one) - isForced(other))
    .flatMap((parameter) => {
      const prefix = parseKey(textAt(parameter, 'name') ?? '');
      if (!prefix?.every((step) => typeof step !== 'object')) return [];
      const value = textAt(parameter, 'value') ?? '';
      const data = withValue(null, prefix, value === 'null' && !isForced(parameter) ? null : value);
      return { kind: 'parameter', data, doc, root: [], prefix };
    });
}

/** Weakest first. */
export async function layersOf(
  scope: Scope,
  source: RenderedSource,
  charts: Chart[],
): Promise<{ layers: Layer[]; unreadFiles: UnreadValueFile[] }> {
  const layers = source.repo ? await defaultLayers(source.repo, charts, scope) : [];
  const unreadFiles: UnreadValueFile[] = [];
  const mayBeMissing = textAt(source.data, 'helm', 'ignoreMissingValueFiles') === 'true';
  for (const file of await valueFilesOf(scope, source)) {
    if (file.kind !== 'file') {
      unreadFiles.push({ ...file, position: layers.length });
      continue;
    }
    const doc = await file.repo.doc(file.path);
    if (doc.exists) layers.push(...(await fileLayers(scope, 'file', doc)));
    else if (!mayBeMissing) unreadFiles.push({ kind: 'missing', entry: file.path, position: layers.length });
  }
  return { layers: [...layers, ...inlineLayers(source), ...parameterLayers(source)], unreadFiles };
}

/** A parameter reaches into a list from a value file, but replaces one of the chart's defaults. */
export function mergeLayers(layers: Layer[]): Data {
  const merged = (some: Layer[]): Data =>
    some.reduce<Data>(
      (values, { kind, data, prefix }) =>
        kind === 'parameter' ? withValue(values, prefix, at(data, prefix)) : merge(values, data),
      new Map(),
    );
  return merge(
    merged(layers.filter(({ kind }) => kind === 'defaults')),
    merged(layers.filter(({ kind }) => kind !== 'defaults')),
  );
}

/** The strongest layer that has `key`. */
export function strongestLayerWith(layers: Layer[], key: Path): Layer | undefined {
  return layers.findLast(
    ({ kind, data, prefix }) =>
      at(data, key) !== undefined && (kind !== 'parameter' || key.every((step, index) => step === prefix[index])),
  );
}

const pathIn = ({ root, prefix }: Layer, key: Path): Path => [...root, ...key.slice(prefix.length)];

/** In a file of several documents the key is set in the first, and in each that has it, so that Helm 3 and 4 agree. */
export function setInLayer(layer: Layer, doc: Doc, key: Path, value: string): void {
  const [, ...inDocument] = pathIn(layer, key);
  doc.set([0, ...inDocument], value);
  for (const index of doc.data.keys())
    if (index > 0 && at(doc.data, [index, ...inDocument]) !== undefined) doc.set([index, ...inDocument], value);
}
