// `kustomize build`, after the edits that Argo CD makes for a source's settings.
import type { RenderJob } from '../../domain/common/render-job.js';
import type { Scope } from '../place.js';
import { joinPath, Repo } from '../repo.js';
import type { RenderedSource } from '../source.js';
import { substitute } from '../variables.js';
import { at, childrenOf, type Data, type Json, listAt, textAt, textsAt } from '../yaml/data.js';
import { UnrenderableError } from './job.js';
import { KustomizeFiles } from './kustomize-files.js';

/** A patch has strings, and booleans under `options`. */
function patchJson(data: Data, isOption = false): Json {
  if (!(data instanceof Map)) return isOption ? data === 'true' : typeof data === 'string' ? data : '';
  return Object.fromEntries([...data].map(([key, child]) => [key, patchJson(child, isOption || key === 'options')]));
}

/** The kustomization with the source's patches and components, which may name files. */
async function withPatchesAndComponents(repo: Repo, path: string, source: RenderedSource): Promise<Buffer> {
  const doc = await new Repo(repo.target, repo.files).doc(path);
  const append = (key: string, item: Json): void => doc.set([0, key, listAt(doc.data, 0, key).length], item);
  for (const patch of listAt(source.data, 'kustomize', 'patches')) append('patches', patchJson(patch));
  const mayBeMissing = textAt(source.data, 'kustomize', 'ignoreMissingComponents') === 'true';
  for (const component of textsAt(source.data, 'kustomize', 'components')) {
    const isSkipped = mayBeMissing && (await repo.files.list(joinPath(source.directory, component))).length === 0;
    if (!isSkipped && !textsAt(doc.data, 0, 'components').includes(component)) append('components', component);
  }
  return Buffer.from(doc.text);
}

function editCommands(scope: Scope, source: RenderedSource): string[][] {
  const options = at(source.data, ['kustomize']);
  const expand = (text: string): string => substitute(text, scope, source);
  const isOn = (option: string): boolean => textAt(options, option) === 'true';
  const flag = (option: string, name: string): string[] => (isOn(option) ? [name] : []);
  const single = (option: string): string[] => [textAt(options, option) ?? []].flat();
  const pairs = (option: string, expands: boolean): string[] =>
    childrenOf(at(options, [option])).map(
      ([key, value]) => `${key}:${expands ? expand(textAt(value) ?? '') : (textAt(value) ?? '')}`,
    );
  const labelFlags = [
    ...flag('forceCommonLabels', '--force'),
    ...flag('labelWithoutSelector', '--without-selector'),
    ...flag('labelIncludeTemplates', '--include-templates'),
  ];
  const edits: [command: string[], operands: string[]][] = [
    [['set', 'nameprefix'], single('namePrefix')],
    [['set', 'namesuffix'], single('nameSuffix')],
    [['set', 'image'], textsAt(options, 'images').map(expand)],
    [['set', 'replicas'], listAt(options, 'replicas').map((one) => `${textAt(one, 'name')}=${textAt(one, 'count')}`)],
    [['add', 'label', ...labelFlags], pairs('commonLabels', true)],
    [
      ['add', 'annotation', ...flag('forceCommonAnnotations', '--force')],
      pairs('commonAnnotations', isOn('commonAnnotationsEnvsubst')),
    ],
    [['set', 'namespace'], single('namespace')],
  ];
  return edits
    .filter(([, operands]) => operands.length > 0)
    .map(([command, operands]) => ['edit', ...command, '--', ...operands]);
}

export async function kustomizeJob(scope: Scope, source: RenderedSource, repo: Repo): Promise<RenderJob> {
  const { directory } = source;
  const found = new KustomizeFiles(repo);
  const path = await found.kustomizationPath(directory);
  if (!path) throw new UnrenderableError(`${directory || 'the root'} has no kustomization`);
  await found.addKustomization(directory, path, await withPatchesAndComponents(repo, path, source));
  // Argo CD's own build options are not known here. Every path has been checked, so the most lenient are safe.
  const build = ['build', '--load-restrictor=LoadRestrictionsNone'];
  const { job, inflatesCharts } = found;
  const commands = [...editCommands(scope, source), build];
  return { program: 'kustomize', inflatesCharts, files: job.files, links: job.links, directory, commands };
}
