// The files of a chart in git that Helm can come to read.
import { joinPath, type Repo } from '../repo.js';
import { type JobFiles, UnrenderableError } from './job.js';

const MAX_DEPTH = 20;
/** Any other file of a chart reaches a template only through `.Files`. */
const READ_BY_HELM =
  /^(Chart\.(yaml|lock)|requirements\.(yaml|lock)|values\.(yaml|schema\.json)|\.helmignore|templates|charts|crds)$/;
const BUILT_IN_DIALECT = /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/20(19-09|20-12)\/)?schema#?$/;

export const isPackedChart = (path: string): boolean => /(^|\/)charts\/[^/]+\.tgz$/.test(path);

/** Helm would fetch a schema's references from the network, or read them from the worker's disk. */
function isSelfContained(schema: Buffer): boolean {
  let refersOutside = false;
  try {
    JSON.parse(schema.toString(), (key, value: unknown) => {
      if (typeof value !== 'string') return value;
      if (/^\$\w*ref$/i.test(key) && !value.startsWith('#')) refersOutside = true;
      if (key === '$schema' && !BUILT_IN_DIALECT.test(value)) refersOutside = true;
      return value;
    });
  } catch {
    return false;
  }
  return !refersOutside;
}

/** Follows symlinks, as Helm does. */
async function copy(
  job: JobFiles,
  repo: Repo,
  from: string,
  to: string,
  isWanted = (_name: string) => true,
  depth = 0,
): Promise<void> {
  if (depth > MAX_DEPTH) throw new UnrenderableError(`its chart has folders more than ${MAX_DEPTH} levels deep`);
  job.count();
  for (const { name, isDirectory } of await repo.files.list(from)) {
    // Git can hold a tree with an entry named "..".
    if (/^\.\.?$|\//.test(name) || !isWanted(name)) continue;
    const [source, destination] = [joinPath(from, name), joinPath(to, name)];
    if (isDirectory) {
      await copy(job, repo, source, destination, undefined, depth + 1);
      continue;
    }
    const content = await repo.files.read(source);
    if (content && (name !== 'values.schema.json' || isSelfContained(content))) job.add(destination, content);
  }
}

export function copyWholeChart(job: JobFiles, repo: Repo, from: string, to: string): Promise<void> {
  return copy(job, repo, from, to);
}

/**
 * Call it once the job has its values and subcharts. Other apps' value files often lie in the chart's folder,
 * and leaving them out keeps a commit to one of them from changing this job.
 */
export async function copyChart(job: JobFiles, repo: Repo, from: string, to: string): Promise<void> {
  await copy(job, repo, from, to, (name) => READ_BY_HELM.test(name));
  const mayReadOthers = [...job.files].some(
    ([path, content]) => isPackedChart(path) || /[."]Files\b/.test(content.toString()),
  );
  if (mayReadOthers) await copy(job, repo, from, to, (name) => !READ_BY_HELM.test(name));
}
