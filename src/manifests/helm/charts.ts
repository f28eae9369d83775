// A chart in git, and the subcharts that are there with it.
import { type Doc, joinPath, type Repo } from '../repo.js';
import { listAt, textAt } from '../yaml/data.js';

const MAX_CHARTS = 200;

export interface Chart {
  /** As its parent lists it. */
  name?: string;
  directory: string;
  /** The keys under which the top chart's values reach it. */
  prefix: string[];
  appVersion?: string;
  /** Its parent's keys that may switch it off; the first that exists decides. */
  conditions: string[];
  /** False for a dependency that is fetched or packed. */
  isInGit: boolean;
}

async function dependenciesOf(repo: Repo, parent: Chart, chartYaml: Doc): Promise<Chart[]> {
  const folder = joinPath(parent.directory, 'charts');
  const vendored = new Map<string, string>();
  for (const { name, isDirectory } of await repo.files.list(folder)) {
    if (!isDirectory || /^[._]/.test(name)) continue;
    const chartName = textAt((await repo.doc(joinPath(folder, name, 'Chart.yaml'))).data, 0, 'name');
    if (chartName) vendored.set(chartName, joinPath(folder, name));
  }
  const isLegacy = textAt(chartYaml.data, 0, 'apiVersion') !== 'v2';
  const lists = isLegacy ? [chartYaml, await repo.doc(joinPath(parent.directory, 'requirements.yaml'))] : [chartYaml];
  const declared = lists.flatMap(({ data }) => listAt(data, 0, 'dependencies'));
  const undeclared = [...vendored.keys()].filter((name) => !declared.some((entry) => textAt(entry, 'name') === name));

  return [...declared, ...undeclared.map((name) => new Map([['name', name]]))].map((entry) => {
    const name = textAt(entry, 'name') ?? '';
    const local = /^file:\/\/(?!\/)(.+)$/.exec(textAt(entry, 'repository') ?? '')?.[1];
    const directory = vendored.get(name) ?? (local && joinPath(parent.directory, local));
    return {
      name,
      directory: directory ?? '',
      prefix: [...parent.prefix, textAt(entry, 'alias') ?? name],
      conditions: textAt(entry, 'condition')?.split(/\s*,\s*/) ?? [],
      isInGit: directory !== undefined,
    };
  });
}

/** The chart in `directory` and all below it, parents first. */
export async function chartsIn(repo: Repo, directory: string): Promise<Chart[]> {
  const charts: Chart[] = [{ directory, prefix: [], conditions: [], isInGit: true }];
  for (const chart of charts) {
    if (!chart.isInGit) continue;
    const chartYaml = await repo.doc(joinPath(chart.directory, 'Chart.yaml'));
    chart.appVersion = textAt(chartYaml.data, 0, 'appVersion');
    // The bound also ends a chart that depends on itself.
    if (charts.length < MAX_CHARTS) charts.push(...(await dependenciesOf(repo, chart, chartYaml)));
  }
  return charts;
}
