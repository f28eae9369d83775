// `helm template`, with the arguments that Argo CD gives it.
import { parse } from 'yaml';
import type { Application } from '../../domain/common/application.js';
import { isRecord } from '../../domain/common/json.js';
import type { RenderJob } from '../../domain/common/render-job.js';
import { type Chart, chartsIn } from '../helm/charts.js';
import { documentsRead } from '../helm/layers.js';
import { resolveValueFile, type ValueFile, valueFilesOf } from '../helm/value-files.js';
import type { Scope } from '../place.js';
import { isWithin, joinPath, type Repo } from '../repo.js';
import type { RenderedSource } from '../source.js';
import { substitute } from '../variables.js';
import { at, listAt, textAt, textsAt } from '../yaml/data.js';
import { decode } from '../yaml/encoding.js';
import { copyChart, copyWholeChart, isPackedChart } from './chart-files.js';
import { JobFiles, splitDocuments, UnrenderableError } from './job.js';

const CHART = 'chart';
const CHART_DEFAULTS = /^chart\/(charts\/[^/]+\/)*values\.yaml$/;
/** The cluster's version is not known here, and Helm's own default is too old for many charts. */
const KUBE_VERSION = '1.34.0';
/** What `--set` reads as something other than a string. */
const TYPED_VALUE = /^(true|false|null|0|[-+]\d{1,18}|[1-9]\d{0,17})$/i;

const isOn = ({ data }: RenderedSource, option: string): boolean => textAt(data, 'helm', option) === 'true';

/** RFC 7386, by which Argo CD lays an override file over a source. */
function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch === undefined ? target : patch;
  const merged = new Map(Object.entries(isRecord(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, mergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

/** `valuesObject` is read again from its files, since `source.data` has lost the types of its values. */
function inlineValues({ data, spec, settings }: RenderedSource): string {
  const values = at(data, ['helm', 'values']);
  if (!at(data, ['helm', 'valuesObject'])) return typeof values === 'string' ? values : '';
  const patches = settings.flatMap(({ doc, data: own }) => {
    if (!doc || at(own, ['helm', 'valuesObject']) === undefined) return [];
    const file = parse(doc.text, { merge: true, uniqueKeys: false, logLevel: 'silent' }) as Pick<typeof spec, 'helm'>;
    return [file.helm?.valuesObject];
  });
  return JSON.stringify(patches.reduce<unknown>(mergePatch, spec.helm?.valuesObject));
}

async function contentOf(file: ValueFile): Promise<Buffer | undefined> {
  if (file.kind === 'file') return file.repo.files.read(file.path);
  throw new UnrenderableError(`the value file ${file.entry} cannot be read here`);
}

/** Each document becomes a file, so that the worker's Helm reads the same ones as Argo CD's. */
async function valueDocuments(scope: Scope, source: RenderedSource, repo: Repo): Promise<string[]> {
  const split = (text: string): Promise<string[]> => documentsRead(scope, splitDocuments(text));
  const defaults = await repo.doc(joinPath(source.directory, 'values.yaml'));
  const documents = (await split(defaults.text)).slice(1);
  for (const file of await valueFilesOf(scope, source)) {
    const content = await contentOf(file);
    if (content) documents.push(...(await split(decode(content).text)));
    else if (file.kind === 'file' && !isOn(source, 'ignoreMissingValueFiles'))
      throw new UnrenderableError(`the value file ${file.path} does not exist`);
  }
  return [...documents, ...(await split(inlineValues(source)))];
}

/** A string goes through a file, since it may be a secret and arguments are public. */
async function parameterArguments(job: JobFiles, scope: Scope, source: RenderedSource): Promise<string[]> {
  const byName = new Map<string, string>();
  function set(name: string | undefined, flag: string, value: string): void {
    // With these, a name could make `--set-file` read any file.
    if (!name || /[=,]|\\$/.test(name)) throw new UnrenderableError('a Helm parameter has no plain name');
    byName.set(name, `${flag}=${name}=${value}`);
  }
  function setThroughFile(name: string | undefined, content: Buffer | string): void {
    const path = `parameters/${job.files.size}`;
    job.add(path, content);
    set(name, '--set-file', path);
  }

  const parameters = listAt(source.data, 'helm', 'parameters').map((parameter) => {
    const value = at(parameter, ['value']);
    return {
      name: textAt(parameter, 'name'),
      value: substitute(typeof value === 'string' ? value : '', scope, source),
      isForced: textAt(parameter, 'forceString') === 'true',
    };
  });
  for (const { name, value, isForced } of parameters.toSorted((a, b) => Number(a.isForced) - Number(b.isForced))) {
    const isList = /^\{.*\}$/s.test(value);
    // Only an argument can set a list, and what Helm takes for one may be a JSON key file.
    if (isList && value.includes('"')) throw new UnrenderableError('a Helm parameter holds JSON');
    if (isList || (!isForced && TYPED_VALUE.test(value))) set(name, isForced ? '--set-string' : '--set', value);
    else setThroughFile(name, value.replace(/\\(.)/gs, '$1'));
  }
  for (const parameter of listAt(source.data, 'helm', 'fileParameters')) {
    const content = await contentOf(await resolveValueFile(scope, source, textAt(parameter, 'path') ?? ''));
    if (!content) throw new UnrenderableError('a file in helm.fileParameters does not exist');
    setThroughFile(textAt(parameter, 'name'), content);
  }
  return [...byName.values()];
}

/** Helm names a packed chart `NAME-VERSION.tgz`. */
const isPackOf = (file: string, { name }: Chart): boolean =>
  file.startsWith(`${name}-`) && /^v?\d.*\.tgz$/.test(file.slice(`${name}-`.length));

/**
 * Does what `helm dependency build` would do for the dependencies that are in the same repository, and returns the
 * packed charts that this replaces. Argo CD runs it only if `charts` lacks one, so a packed copy may win over its source.
 */
async function copyDependencies(job: JobFiles, repo: Repo, directory: string): Promise<string[]> {
  const vendored = joinPath(directory, 'charts');
  const files = (await repo.files.list(vendored)).map(({ name }) => name);
  const packsOf = (chart: Chart): string[] => files.filter((file) => isPackOf(file, chart));
  const dependencies = (await chartsIn(repo, directory)).filter(
    (chart) => chart.prefix.length === 1 && !(chart.isInGit && isWithin(vendored, chart.directory)),
  );
  const missing = dependencies.filter((chart) => packsOf(chart).length === 0);
  if (missing.length === 0) return [];
  const fetched = missing.find(({ isInGit }) => !isInGit);
  if (fetched) throw new UnrenderableError(`its dependency ${fetched.name} is not in git`);

  const local = dependencies.filter(({ isInGit }) => isInGit);
  for (const [index, source] of [...new Set(local.map((chart) => chart.directory))].entries())
    await copyWholeChart(job, repo, source, `${CHART}/charts/local-${index}`);
  return local.flatMap(packsOf);
}

/** The worker's Helm may merge the documents of a chart's defaults where Argo CD's reads only the first. */
async function dropUnreadDefaults(job: JobFiles, scope: Scope): Promise<void> {
  for (const [path, content] of job.files) {
    if (!CHART_DEFAULTS.test(path)) continue;
    const documents = splitDocuments(decode(content).text);
    const read = await documentsRead(scope, documents);
    if (read.length < documents.length) job.files.set(path, Buffer.from(read.join('')));
  }
}

/** The cluster serves at least the kinds that the app has there, which is what a chart's `Capabilities` asks about. */
function knownApiVersions({ status }: Application): string[] {
  const versions = (status?.resources ?? []).flatMap(({ group, version, kind }) => {
    const groupVersion = group ? `${group}/${version}` : version;
    return groupVersion && version ? [groupVersion, `${groupVersion}/${kind}`] : [];
  });
  return [...new Set(versions)].sort();
}

export async function helmJob(scope: Scope, source: RenderedSource, repo: Repo): Promise<RenderJob> {
  const { app } = scope;
  const option = (name: string): string | undefined => textAt(source.data, 'helm', name);
  const job = new JobFiles();
  const valueArguments = (await valueDocuments(scope, source, repo)).map((document, index) => {
    job.add(`values/${index}.yaml`, document);
    return `--values=values/${index}.yaml`;
  });
  const parameters = await parameterArguments(job, scope, source);
  const replacedPacks = await copyDependencies(job, repo, source.directory);
  await copyChart(job, repo, source.directory, CHART);
  for (const file of replacedPacks) job.files.delete(`${CHART}/charts/${file}`);
  await dropUnreadDefaults(job, scope);

  const apiVersions = textsAt(source.data, 'helm', 'apiVersions');
  // The schema inside a packed chart cannot be checked for references.
  const skipsSchema = isOn(source, 'skipSchemaValidation') || [...job.files.keys()].some(isPackedChart);
  const command = [
    'template',
    `--namespace=${option('namespace') ?? app.spec.destination?.namespace ?? 'default'}`,
    `--kube-version=${option('kubeVersion') ?? KUBE_VERSION}`,
    ...(apiVersions.length > 0 ? apiVersions : knownApiVersions(app)).map((version) => `--api-versions=${version}`),
    ...valueArguments,
    ...parameters,
    ...(isOn(source, 'skipCrds') ? [] : ['--include-crds']),
    ...(isOn(source, 'skipTests') ? ['--skip-tests'] : []),
    ...(skipsSchema ? ['--skip-schema-validation'] : []),
    '--',
    option('releaseName') ?? app.metadata.name,
    `./${CHART}`,
  ];
  return { program: 'helm', files: job.files, links: job.links, directory: '', commands: [command] };
}
