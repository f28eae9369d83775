import { posix } from 'node:path';
import type { Application, Source } from '../../../src/domain/common/application.js';
import { Refusal } from '../../../src/domain/common/errors.js';
import type { FileChange, Files } from '../../../src/domain/common/files.js';
import type { RefusedCode } from '../../../src/domain/rollout/result.js';
import { planImages } from '../../../src/manifests/plan.js';

export const REPO = 'https://git.example.com/acme/deploy.git';
export const API = 'ghcr.io/acme/api';
export const WORKER = 'ghcr.io/acme/worker';
export const [A, B] = ['a', 'b'].map((digit) => `sha256:${digit.repeat(64)}`) as [string, string];
export const MAY_OVERRIDE = { 'slipway/override-file': 'true' };

/** Paths start at the repository's root. */
export type Tree = Record<string, string | Buffer | { link: string }>;

export interface Layout {
  files: Tree;
  /** Merged into a source at `app/` on `main`. */
  source?: Partial<Source> & Record<string, unknown>;
  sources?: Partial<Source>[];
  annotations?: Record<string, string>;
  namespace?: string;
  /** The source or sources of each other Application. */
  others?: (Partial<Source> | Partial<Source>[])[];
  /** Other repositories, or `URL branch` for other branches. One that is not listed may not be used. */
  elsewhere?: Record<string, Tree>;
  registryProxy?: string;
  running?: string[];
  /** Default: the API at v2. */
  deploy?: string[];
  /** For each file that changes: pairs of old and new text, or its whole new content. */
  edits?: Record<string, [string, string][] | string>;
  /** Default: the API at v1. */
  previous?: string[];
  warns?: RegExp;
  refused?: [RefusedCode, RegExp];
  /** Why Helm or Kustomize cannot confirm this case. */
  unrendered?: string;
}

export function filesOf(tree: Tree, reads: string[] = []): Files {
  function resolve(path: string): string {
    let real = '';
    for (const name of path.split('/').filter(Boolean)) {
      const entry = tree[(real = posix.join(real, name))];
      if (typeof entry === 'object' && 'link' in entry) real = resolve(posix.join(real, '..', entry.link));
      if (real.startsWith('..')) throw new Refusal('cannot-write', `${path} leads outside the repository`);
    }
    return real === '.' ? '' : real;
  }
  const below = (path: string): string[] =>
    Object.keys(tree).flatMap((key) => (!path ? key : key.startsWith(`${path}/`) ? key.slice(path.length + 1) : []));
  return {
    realPath: async (path) => resolve(path),
    async read(path) {
      const content = tree[resolve(path)] as string | Buffer | undefined;
      if (content !== undefined) reads.push(path);
      return content === undefined ? undefined : Buffer.from(content);
    },
    async list(directory) {
      const names = new Set(below(resolve(directory)).map((path) => path.split('/')[0] ?? ''));
      return [...names].map((name) => ({ name, isDirectory: below(resolve(`${directory}/${name}`)).length > 0 }));
    },
  };
}

const sourceOf = (more?: Partial<Source>): Source => ({ repoURL: REPO, path: 'app', targetRevision: 'main', ...more });

export function contextOf(layout: Layout, reads?: string[]): Parameters<typeof planImages>[0] {
  const { source, sources, annotations, namespace = 'argocd', registryProxy, elsewhere } = layout;
  const spec = sources ? { sources: sources.map(sourceOf) } : { source: sourceOf(source) };
  const app: Application = {
    metadata: { name: 'shop', namespace, annotations },
    spec: { ...spec, project: 'default', destination: { namespace: 'prod' } },
    status: { summary: { images: layout.running } },
  };
  return {
    app,
    registryProxy,
    argoNamespace: 'argocd',
    others: (layout.others ?? []).map((other, index) => ({
      metadata: { name: `other-${index}`, namespace: 'argocd' },
      spec: { sources: [other].flat().map(sourceOf) },
    })),
    defaultBranch: async () => 'main',
    async open(url, revision) {
      const tree = elsewhere?.[`${url} ${revision}`] ?? (url === REPO ? layout.files : elsewhere?.[url]);
      return tree && filesOf(tree, reads);
    },
  };
}

export const imagesOf = (layout: Layout): string[] => layout.deploy ?? [`${API}:v2`];
export const plan = (layout: Layout, images = imagesOf(layout)) => planImages(contextOf(layout), images);

/** The layout once the changes are committed, in whichever repository has those files. */
export function after(layout: Layout, changes: FileChange[]): Layout {
  const changed = Object.fromEntries(changes.map((change) => [change.path, change.after]));
  const [key, tree] = Object.entries(layout.elsewhere ?? {}).find(([, one]) => changes[0]?.path in one) ?? [];
  return key
    ? { ...layout, elsewhere: { ...layout.elsewhere, [key]: { ...tree, ...changed } } }
    : { ...layout, files: { ...layout.files, ...changed } };
}

export const deployment = (name: string, ...images: string[]): string => `apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${name}
spec:
  template:
    spec:
      containers:
${images.map((image, index) => `        - name: c${index}\n          image: ${image}\n`).join('')}`;

/** A template expression for the block of values at `key`, as most charts have it. */
export const usual = (key: string): string =>
  `{{ with .Values.${key} }}{{ with .registry }}{{ . }}/{{ end }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}{{ end }}`;

export function chart(values: string | Buffer, images = [usual('image')], directory = 'app', more = ''): Tree {
  const name = posix.basename(directory);
  return {
    [`${directory}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: 0.1.0\nappVersion: "0.9"\n${more}`,
    [`${directory}/values.yaml`]: values,
    [`${directory}/templates/deployment.yaml`]: deployment('x{{ .Chart.Name }}', ...images.map((one) => `"${one}"`)),
  };
}

export const values = (tag = 'v1', repository = API): string => `image:\n  repository: ${repository}\n  tag: ${tag}\n`;
export const V2: [string, string][] = [['v1', 'v2']];
