// The files that `kustomize build` will read. Kustomize fetches any URL and opens any path that it is given,
// so every string counts as one, unless its key is known to hold something else.
import { resourcesIn } from '../containers.js';
import { isUrl } from '../kustomize/tree.js';
import { joinPath, readingYaml, type Repo } from '../repo.js';
import { KUSTOMIZATIONS } from '../source.js';
import { childrenOf, type Data, listAt, textAt, textsAt } from '../yaml/data.js';
import { decode } from '../yaml/encoding.js';
import { parseYaml } from '../yaml/file.js';
import { copyWholeChart, isPackedChart } from './chart-files.js';
import { JobFiles, UnrenderableError } from './job.js';

const words = (text: string): Set<string> => new Set(text.split(/\s+/));

const NO_PATHS = words(`apiVersion kind metadata name namespace namePrefix nameSuffix prefix suffix commonLabels labels
  commonAnnotations annotations images imageTag imageTags replicas replica vars generatorOptions options buildMetadata
  sortOptions literals type behavior patch jsonOp target targets source sourceValue fieldSpecs valuesInline repo`);
const PLUGIN_KEYS = ['generators', 'transformers', 'validators'];
/** Kustomize ignores the case of a key, so one that is not spelt like these could be any of them. */
const KUSTOMIZATION_KEYS = words(`resources bases components crds configurations openapi patches patchesJson6902
  patchesStrategicMerge replacements configMapGenerator secretGenerator helmCharts helmGlobals ${PLUGIN_KEYS.join(' ')}`);
const CHART_KEYS = words(`name version repo releaseName namespace valuesFile valuesInline valuesMerge includeCRDs
  additionalValuesFiles skipHooks skipTests apiVersions kubeVersion`);

const isInline = (text: string): boolean => /:\s/.test(text);

function pathsIn(data: Data | undefined): string[] {
  if (typeof data === 'string') return [data];
  return childrenOf(data).flatMap(([key, child]) => (NO_PATHS.has(String(key)) ? [] : pathsIn(child)));
}

function documentsOf(text: string, where: string): Data[] {
  // The parser here leaves such a value encoded, and Kustomize's decodes it.
  if (/(^|[\s[{,])!\S*(binary|%)/.test(text)) throw new UnrenderableError(`${where} has a binary value`);
  return readingYaml(where, () => parseYaml(text).data);
}

function checkKeys(data: Data | undefined, isKnown: (key: string) => boolean, where: string): void {
  if (childrenOf(data).every(([key]) => isKnown(String(key)))) return;
  throw new UnrenderableError(`${where} has a setting that slipway does not pass to Kustomize`);
}

export class KustomizeFiles {
  readonly job = new JobFiles();
  inflatesCharts = false;
  private readonly visited = new Set<string>();

  constructor(private readonly repo: Repo) {}

  /** The path of the directory's kustomization, if it has one. */
  async kustomizationPath(directory: string): Promise<string | undefined> {
    const names = (await this.repo.files.list(directory)).map(({ name }) => name);
    const name = KUSTOMIZATIONS.find((candidate) => names.includes(candidate));
    return name && joinPath(directory, name);
  }

  /** Adds a kustomization with `content`, and all that it refers to. `directory` is a real path. */
  async addKustomization(directory: string, path: string, content: Buffer): Promise<void> {
    this.visited.add(directory);
    this.job.add(path, content);
    const [data] = documentsOf(decode(content).text, path);
    checkKeys(data, (key) => KUSTOMIZATION_KEYS.has(key) || NO_PATHS.has(key), path);
    for (const entry of pathsIn(data)) await this.addPath(directory, entry, path);
    for (const entry of PLUGIN_KEYS.flatMap((key) => textsAt(data, key))) await this.addPlugin(directory, entry, path);
    for (const chart of listAt(data, 'helmCharts')) await this.addChart(directory, data, chart, path);
  }

  private async addPath(directory: string, entry: string, where: string): Promise<void> {
    // A generator's file may be given as `KEY=PATH`.
    for (const text of new Set([entry, entry.slice(entry.indexOf('=') + 1)])) {
      const isRemote = isInline(text) ? /^\s*https?:/i.test(text) : isUrl(text);
      if (isRemote) throw new UnrenderableError(`${where} has a remote base or file`);
      if (isInline(entry) && !/(^|\/)\.\.(\/|$)|^\//.test(text)) continue;
      if (text.startsWith('/')) throw new UnrenderableError(`${where} has a path outside the repository`);
      await this.addFileOrBase(joinPath(directory, text));
    }
  }

  private async addFileOrBase(path: string): Promise<void> {
    const { files } = this.repo;
    const real = await files.realPath(path);
    if (real !== path) this.job.links.set(path, real);
    if (this.visited.has(real) || this.job.files.has(real)) return;
    const kustomization = await this.kustomizationPath(real);
    const content = await files.read(kustomization ?? real);
    if (content && kustomization) await this.addKustomization(real, kustomization, content);
    else if (content) this.job.add(real, content);
  }

  /** Only Kustomize's built-in plugins run, and their settings may name more files. */
  private async addPlugin(directory: string, entry: string, where: string): Promise<void> {
    const content = isInline(entry) ? Buffer.from(entry) : await this.repo.files.read(joinPath(directory, entry));
    if (!content) throw new UnrenderableError(`${where} has a generator or transformer that is not a file`);
    for (const { data } of resourcesIn(documentsOf(decode(content).text, where))) {
      const isBuiltIn = textAt(data, 'apiVersion') === 'builtin' && !/helm/i.test(textAt(data, 'kind') ?? 'helm');
      if (!isBuiltIn) throw new UnrenderableError(`${where} uses a Kustomize plugin`);
      for (const path of pathsIn(data)) await this.addPath(directory, path, where);
    }
  }

  private async addChart(
    directory: string,
    kustomization: Data | undefined,
    chart: Data,
    where: string,
  ): Promise<void> {
    checkKeys(chart, (key) => CHART_KEYS.has(key), where);
    for (const [key, globals] of childrenOf(kustomization))
      if (key === 'helmGlobals') checkKeys(globals, (name) => name === 'chartHome', where);
    const [name = '', version, repoURL, release] = ['name', 'version', 'repo', 'releaseName'].map((key) =>
      textAt(chart, key),
    );
    // Kustomize puts these among Helm's arguments as they are.
    if (![name, release ?? name].every((text) => /^\w[\w.-]*$/.test(text)))
      throw new UnrenderableError(`${where} has a chart or release with no plain name`);

    const home = textAt(kustomization, 'helmGlobals', 'chartHome') ?? 'charts';
    const path = joinPath(directory, home, version && repoURL ? `${name}-${version}` : '', name);
    const isInGit = await this.repo.files.read(joinPath(path, 'Chart.yaml'));
    if (!isInGit) throw new UnrenderableError(`the chart ${name} of ${where} is not in git`);
    const real = await this.repo.files.realPath(path);
    if (real !== path) this.job.links.set(path, real);
    await copyWholeChart(this.job, this.repo, real, real);
    if ([...this.job.files.keys()].some(isPackedChart))
      throw new UnrenderableError(`the chart ${name} of ${where} has a packed dependency`);
    this.inflatesCharts = true;
  }
}
