// The images in a render of a whole Application.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { FileChange, Files, Target } from '../../domain/common/files.js';
import { beforeScanning } from '../../threads/budget.js';
import { imageFieldsOf, mayMentionImage } from '../containers.js';
import type { AppContext } from '../find-places.js';
import { resourcesOf } from '../render/resources.js';
import { type PreparedSource, prepareSources, type Rendering } from '../render/sources.js';
import { targetKey } from '../revisions.js';
import { YamlError } from '../yaml/documents.js';

export type Render = (source: PreparedSource) => Promise<Rendering>;

/** Changes that are not committed yet. */
export interface Edit {
  target: Target;
  changes: FileChange[];
}

export interface RenderedImage {
  image: string;
  /** `Kind/name`. */
  resource: string;
  /** False for an image elsewhere in a resource, such as a step of a workflow. */
  isContainer: boolean;
}

export interface InputFile {
  target: Target;
  /** A real path. The file need not exist. */
  path: string;
}

export interface RenderedApp {
  /** One for each source. */
  renderings: Rendering[];
  /** Both are those of the sources that rendered. The documents may hold Secrets. */
  images: RenderedImage[];
  documents: string[];
  inputs: InputFile[];
  usesKustomize: boolean;
}

/** The context in which `edit` is committed. */
export function withEdit<C extends AppContext>(context: C, edit: Edit | undefined): C {
  if (!edit) return context;
  const contents = new Map(edit.changes.map(({ path, after }) => [path, after]));
  const open: AppContext['open'] = async (repoURL, branch) => {
    const files = await context.open(repoURL, branch);
    if (!files || targetKey({ repoURL, branch }) !== targetKey(edit.target)) return files;
    return {
      list: (directory) => files.list(directory),
      realPath: (path) => files.realPath(path),
      read: async (path) => contents.get(await files.realPath(path)) ?? files.read(path),
    };
  };
  return { ...context, open };
}

function recordingReads(files: Files, onRead: (path: string) => void): Files {
  return {
    list: (directory) => files.list(directory),
    realPath: (path) => files.realPath(path),
    async read(path) {
      onRead(await files.realPath(path));
      return files.read(path);
    },
  };
}

type ResourceImages = [id: string, images: RenderedImage[]];

/** Renders one app at several edits, and parses a document that they have in common once. */
export class AppRenderer {
  private readonly parsed = new Map<string, ResourceImages[]>();

  constructor(
    private readonly context: AppContext,
    private readonly render: Render,
  ) {}

  async at(edit?: Edit): Promise<RenderedApp> {
    const context = withEdit(this.context, edit);
    const inputs = new Map<string, InputFile>();
    const open: AppContext['open'] = async (repoURL, branch) => {
      const [files, target] = [await context.open(repoURL, branch), { repoURL, branch }];
      return files && recordingReads(files, (path) => inputs.set(`${targetKey(target)} ${path}`, { target, path }));
    };
    const sources = await prepareSources({ ...context, open });
    const renderings = await Promise.all(sources.map((source) => this.render(source)));

    // Of a resource that several sources have, Argo CD applies the last.
    const byResource = new Map<string, RenderedImage[]>();
    for (const [index, rendering] of renderings.entries()) {
      const found = rendering.kind === 'rendered' ? await this.imagesIn(rendering.documents) : [];
      if (!found) renderings[index] = { kind: 'failed', reason: 'a manifest is not valid YAML' };
      for (const [id] of found ?? []) byResource.set(id, []);
      for (const [id, images] of found ?? []) byResource.get(id)?.push(...images);
    }
    return {
      renderings,
      images: [...byResource.values()].flat(),
      documents: renderings.flatMap((one) => (one.kind === 'rendered' ? one.documents : [])),
      inputs: [...inputs.values()],
      usesKustomize: sources.some((source) => source.kind === 'job' && source.job.program === 'kustomize'),
    };
  }

  /** Undefined if a document cannot be parsed. */
  private async imagesIn(documents: string[]): Promise<ResourceImages[] | undefined> {
    beforeScanning(documents.reduce((size, { length }) => size + length, 0));
    const relevant = documents.filter(mayMentionImage);
    for (const document of relevant.filter((one) => !this.parsed.has(one))) {
      try {
        const found = resourcesOf(document).map(({ id, name, data }): ResourceImages => {
          return [id, imageFieldsOf(data).map(({ image, isContainer }) => ({ image, resource: name, isContainer }))];
        });
        this.parsed.set(document, found);
      } catch (error) {
        if (error instanceof YamlError) return undefined;
        throw error;
      }
      await nextTurn();
    }
    return relevant.flatMap((document) => this.parsed.get(document) ?? []);
  }
}
