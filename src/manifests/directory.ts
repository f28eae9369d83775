// A folder of plain manifests.
import picomatch from 'picomatch';
import { formatImage, repositoryOf, splitImage } from '../domain/common/image.js';
import { type ImageField, imageFieldsOf, mayMentionImage, resourcesIn } from './containers.js';
import type { Place, Scope } from './place.js';
import { cannotWrite, type Doc, joinPath, type Repo } from './repo.js';
import type { RenderedSource } from './source.js';
import { versionOf, withVersion } from './version.js';
import { textAt } from './yaml/data.js';

/** Argo CD's own rule for telling a manifest from other YAML, and its marker for leaving one out. */
export function isManifest({ text }: Doc): boolean {
  const marks = [/apiVersion["']?\s*:/, /kind["']?\s*:/];
  return marks.every((mark) => mark.test(text)) && !text.includes('+argocd:skip-file-rendering');
}

/** The paths that the source reads. In its patterns `*` also matches `/`. */
export async function directoryFiles(repo: Repo, { directory, data }: RenderedSource): Promise<string[]> {
  const matcher = (key: string): ((path: string) => boolean) | undefined => {
    const pattern = textAt(data, 'directory', key)?.replace(/\*+/g, '*');
    // A list of one, `{a.yaml}`, is a plain name to picomatch.
    return pattern ? picomatch(pattern.replace(/\{([^,{}]*)\}/g, '$1'), { bash: true, dot: true }) : undefined;
  };
  const [included, excluded] = [matcher('include'), matcher('exclude')];
  const found = await repo.walk(directory, textAt(data, 'directory', 'recurse') === 'true' ? Infinity : 0);
  return found
    .filter((path) => /\.(ya?ml|json|jsonnet)$/.test(path))
    .filter((path) => (included?.(path) ?? true) && !excluded?.(path))
    .map((path) => joinPath(directory, path));
}

type FieldInFile = ImageField & { doc: Doc };

/** A field outside the containers follows them only if it has their version. At another it is pinned on purpose. */
function withoutPinned(fields: FieldInFile[]): FieldInFile[] {
  const versionKey = ({ image }: ImageField): string => formatImage({ ...versionOf(image), name: repositoryOf(image) });
  const containers = fields.filter(({ isContainer }) => isContainer);
  const versions = new Set(containers.map(versionKey));
  const repositories = new Set(containers.map(({ image }) => repositoryOf(image)));
  return fields.filter((field) => versions.has(versionKey(field)) || !repositories.has(repositoryOf(field.image)));
}

export async function directoryPlaces(scope: Scope, source: RenderedSource, repo: Repo): Promise<Place[]> {
  const fields: FieldInFile[] = [];
  for (const file of await directoryFiles(repo, source)) {
    if (file.endsWith('.jsonnet')) {
      scope.unreadParts.add('Jsonnet is not evaluated.');
      continue;
    }
    const doc = await repo.doc(file);
    if (!isManifest(doc) || !mayMentionImage(doc.text)) continue;
    for (const { data, path } of resourcesIn(doc.data).filter((resource) => textAt(resource.data, 'kind'))) {
      fields.push(...imageFieldsOf(data).map((field) => ({ ...field, doc, path: [...path, ...field.path] })));
    }
  }
  return withoutPinned(fields).map(({ doc, image, path }) => ({
    names: [splitImage(image).name],
    version: versionOf(image),
    where: doc.path,
    repo,
    async write(wanted) {
      const whyNot = await scope.whyNotEditable(doc);
      if (whyNot) {
        throw cannotWrite(
          `Cannot write ${formatImage(wanted)}: ${whyNot}. Give the app a directory of its own on a branch, or a Kustomize overlay.`,
        );
      }
      doc.set(path, withVersion(image, wanted));
    },
  }));
}
