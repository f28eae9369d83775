// A kustomization and those that it builds on, without reading any manifest.
import { cannotWrite, type Doc, joinPath, type Repo } from '../repo.js';
import { KUSTOMIZATIONS } from '../source.js';
import { type Data, listAt, textAt, textsAt } from '../yaml/data.js';

const MAX_KUSTOMIZATIONS = 1000;

export type Resource = { file: string } | { url: string } | { base: Kustomization };

export interface Kustomization {
  doc: Doc;
  directory: string;
  data: Data;
  /** `resources` and `bases`, in order. */
  resources: Resource[];
  components: Resource[];
}

/** A patch in a file or inline, and the resources that it is for. */
export interface PatchEntry {
  file?: string;
  text?: string;
  /** Where `text` is in the kustomization. */
  path: (string | number)[];
  target?: Data;
}

export const isUrl = (entry: string): boolean =>
  /^[\w+]+:(:|\/\/)|^[\w.-]+@[\w.-]+:|^github\.com\/|\?(ref|version)=/.test(entry);

/** `extraComponents` are those of the Application's spec. Undefined if the directory has no kustomization. */
export function kustomizationIn(
  repo: Repo,
  top: string,
  extraComponents: string[] = [],
): Promise<Kustomization | undefined> {
  let count = 0;
  async function load(path: string, above: string[]): Promise<Kustomization | undefined> {
    const names = (await repo.files.list(path)).map(({ name }) => name);
    const name = KUSTOMIZATIONS.find((candidate) => names.includes(candidate));
    if (!name) return undefined;
    const directory = await repo.files.realPath(path);
    const doc = await repo.doc(joinPath(directory, name));
    if (above.includes(directory)) throw cannotWrite(`${doc.path} includes itself: take it out of its own resources.`);
    if (++count > MAX_KUSTOMIZATIONS) {
      throw cannotWrite(
        `The app builds over ${MAX_KUSTOMIZATIONS} kustomizations: name the file to edit in the annotation slipway/write-to.`,
      );
    }
    const data = doc.data[0] ?? null;
    const resolve = async (entries: string[]): Promise<Resource[]> => {
      const resources: Resource[] = [];
      for (const entry of entries) {
        const file = joinPath(directory, entry);
        const base = isUrl(entry) ? undefined : await load(file, [...above, directory]);
        resources.push(base ? { base } : isUrl(entry) ? { url: entry } : { file });
      }
      return resources;
    };
    const components = new Set([...textsAt(data, 'components'), ...(above.length === 0 ? extraComponents : [])]);
    return {
      doc,
      directory,
      data,
      resources: await resolve([...textsAt(data, 'resources'), ...textsAt(data, 'bases')]),
      components: await resolve([...components]),
    };
  }
  return load(top, []);
}

/** It and every kustomization below it. */
export function flatten(kustomization: Kustomization): Kustomization[] {
  const below = [...kustomization.resources, ...kustomization.components];
  return [kustomization, ...below.flatMap((resource) => ('base' in resource ? flatten(resource.base) : []))];
}

/** In the order in which Kustomize applies them. */
export function patchesOf({ data, directory }: Pick<Kustomization, 'data' | 'directory'>): PatchEntry[] {
  return ['patchesStrategicMerge', 'patches', 'patchesJson6902'].flatMap((key) =>
    listAt(data, key).map((entry, index): PatchEntry => {
      const path = [0, key, index];
      if (typeof entry === 'string') {
        return /:\s/.test(entry) ? { text: entry, path } : { file: joinPath(directory, entry), path };
      }
      const file = textAt(entry, 'path');
      const [text, target] = entry instanceof Map ? [entry.get('patch'), entry.get('target')] : [];
      return {
        file: file && joinPath(directory, file),
        text: typeof text === 'string' ? text : undefined,
        path: [...path, 'patch'],
        target,
      };
    }),
  );
}

/** The value files of one entry of `helmCharts`, weakest first. */
export function chartValueFiles({ directory }: Kustomization, chart: Data): { main?: string; additional: string[] } {
  const local = (entries: (string | undefined)[]): string[] =>
    entries.flatMap((entry) => (entry && !isUrl(entry) ? joinPath(directory, entry) : []));
  return { main: local([textAt(chart, 'valuesFile')])[0], additional: local(textsAt(chart, 'additionalValuesFiles')) };
}

/** Where Kustomize looks for a chart before it fetches one. */
export function chartDirectory({ directory, data }: Kustomization, chart: Data): string {
  return joinPath(directory, textAt(data, 'helmGlobals', 'chartHome') ?? 'charts', textAt(chart, 'name') ?? '');
}
