// `helm template`, on a copy of a chart in git.
import { mkdir, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { quoted } from '../domain/common/errors.js';
import type { Files } from '../domain/common/files.js';
import { RenderError } from '../domain/synthesis/resources.js';
import { type Manifest, manifestsOf } from './manifests.js';
import { parseOutput } from './off-thread.js';
import { inScratchDirectory, type Limits, run } from './process.js';

const MAX_CHART_ENTRIES = 5000;
const MAX_CHART_MEGABYTES = 50;
const MAX_CHART_DEPTH = 20;
const MAX_RELEASE_NAME = 53;

export interface ChartCall {
  files: Files;
  path: string;
  release: string;
  namespace: string;
  values: Record<string, unknown>;
}

async function copyChart(files: Files, root: string, destination: string): Promise<void> {
  let [entries, bytes] = [0, 0];
  async function copy(folder: string, depth: number): Promise<void> {
    await mkdir(join(destination, folder));
    for (const { name, isDirectory } of await files.list(posix.join('/', root, folder).slice(1))) {
      // Git can hold a tree with an entry named "..".
      if (/^\.\.?$|\//.test(name)) continue;
      const path = posix.join(folder, name);
      const content = isDirectory ? undefined : await files.read(posix.join(root, path));
      bytes += content?.length ?? 0;
      entries++;
      const isTooLarge = entries > MAX_CHART_ENTRIES || bytes > MAX_CHART_MEGABYTES * 1024 * 1024;
      if (isTooLarge || depth > MAX_CHART_DEPTH) {
        throw new RenderError(
          `The chart is too large: the limits are ${MAX_CHART_ENTRIES} files, ${MAX_CHART_MEGABYTES} MB and ${MAX_CHART_DEPTH} levels. Give it a folder of its own.`,
        );
      }
      if (isDirectory) await copy(path, depth + 1);
      else if (content) await writeFile(join(destination, path), content);
    }
  }
  await copy('', 0);
}

export async function runHelm(
  { files, path, release, namespace, values }: ChartCall,
  limits: Limits,
): Promise<Manifest[]> {
  const root = await files.realPath(posix.normalize(path).replace(/^\.?\/+|^\.$|\/+$/g, ''));
  if (!(await files.read(posix.join(root, 'Chart.yaml'))))
    throw new RenderError(`There is no Chart.yaml in ${quoted(path)}: set helm.path to the chart's folder.`);
  const name = release.slice(0, MAX_RELEASE_NAME).replace(/[.-]+$/, '');
  const args = [
    'template',
    name,
    './chart',
    `--namespace=${namespace}`,
    '--values=-',
    '--include-crds',
    '--skip-tests',
  ];
  const { stdout, failure } = await inScratchDirectory(async (directory) => {
    await copyChart(files, root, join(directory, 'chart'));
    // An empty home keeps the worker's kubeconfig, plugins and registry logins away from the chart.
    const env = { HOME: directory };
    return run(
      { label: 'helm template', program: 'helm', args, directory, env, input: JSON.stringify(values) },
      limits,
    );
  });
  if (failure) throw new RenderError(failure);
  return manifestsOf(await parseOutput(stdout, 'helm'));
}
