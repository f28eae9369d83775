// The layouts of the unit tests, rendered by the real Helm and Kustomize with the arguments that Argo CD gives them.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'yaml';
import { sameRepository, satisfies } from '../../../src/domain/common/image.js';
import { imagesSetBy } from '../../../src/manifests/index.js';
import { needsQuotes, readPlain, writeScalar } from '../../../src/manifests/yaml/scalars.js';
import { concurrently, output, scratchDir, tool } from '../../support/index.js';
import { after, chart, contextOf, imagesOf, type Layout, plan } from '../../unit/manifests/fixture.js';
import { helm } from '../../unit/manifests/layouts/helm.js';
import { kustomize } from '../../unit/manifests/layouts/kustomize.js';

function checkOut({ files }: Layout): string {
  const root = scratchDir('layout');
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    if (typeof content === 'object' && 'link' in content) symlinkSync(content.link, join(root, path));
    else writeFileSync(join(root, path), content);
  }
  return root;
}

function settings(layout: Layout, root: string, kind: 'helm' | 'kustomize'): any {
  const names = ['.argocd-source.yaml', `.argocd-source-${layout.namespace ? `${layout.namespace}_` : ''}shop.yaml`];
  const overrides = names.map((name) => join(root, 'app', name)).filter((path) => existsSync(path));
  return Object.assign({}, layout.source?.[kind], ...overrides.map((path) => parse(readFileSync(path, 'utf8'))[kind]));
}

function helmTemplate(layout: Layout): Promise<string> {
  const root = checkOut(layout);
  const {
    valueFiles = [],
    values,
    valuesObject,
    parameters = [],
    ignoreMissingValueFiles,
  } = settings(layout, root, 'helm');
  writeFileSync(join(root, 'inline.yaml'), valuesObject ? JSON.stringify(valuesObject) : (values ?? ''));
  const paths = [...valueFiles, '/inline.yaml'].map((path) => join(root, path.startsWith('/') ? '' : 'app', path));
  return output(tool('helm'), [
    'template',
    join(root, 'app'),
    ...paths.filter((path) => !ignoreMissingValueFiles || existsSync(path)).flatMap((path) => ['--values', path]),
    ...parameters.flatMap(({ name, value, forceString }: any) => [
      forceString ? '--set-string' : '--set',
      `${name}=${value}`,
    ]),
  ]);
}

async function kustomizeBuild(layout: Layout): Promise<string> {
  const root = checkOut(layout);
  const cwd = join(root, 'app');
  const { images } = settings(layout, root, 'kustomize');
  if (images) await output(tool('kustomize'), ['edit', 'set', 'image', ...images], { cwd });
  return output(tool('kustomize'), ['build', '--enable-helm', '--helm-command', tool('helm')], { cwd });
}

async function assertAgrees(layout: Layout, render: (layout: Layout) => Promise<string>): Promise<void> {
  const rendered = async (one: Layout): Promise<string[]> =>
    [...(await render(one)).matchAll(/^[ -]+image: ["']?([^"'\s]+)/gm)].map(([, image]) => image as string);
  const { changes, previousImages } = await plan(layout);
  const deployed = after(layout, changes);
  const now = await rendered(deployed);
  const isOf = (wanted: string) => (image: string) => sameRepository(image, wanted, layout.registryProxy);
  const assertRuns = (images: string[], wanted: string): void => {
    const own = images.filter(isOf(wanted));
    assert.ok(
      own.length > 0 && own.every((image) => satisfies(image, wanted, layout.registryProxy)),
      `${images} is not ${wanted}`,
    );
  };
  for (const wanted of imagesOf(layout)) assertRuns(now, wanted);
  const others = (images: string[]): string[] => images.filter((image) => !imagesOf(layout).some(isOf(image)));
  // For a lone image whose v1 became v2, a second render would show nothing new.
  if (layout.previous || others(now).length > 0) {
    const before = await rendered(layout);
    for (const previous of previousImages) assertRuns(before, previous);
    assert.deepEqual(others(now), others(before));
  }
  const claimed = await imagesSetBy(contextOf(deployed));
  assert.deepEqual(
    now.filter((image) => !claimed.includes(image)),
    [],
  );
}

function casesOf(layouts: Record<string, Layout>, render: (layout: Layout) => Promise<string>) {
  const renderable = Object.entries(layouts).filter(([, one]) => !one.refused && !one.unrendered && !one.sources);
  return Object.fromEntries(renderable.map(([name, layout]) => [name, () => assertAgrees(layout, render)]));
}

describe('helm template agrees on', () => {
  concurrently(casesOf(helm, helmTemplate), { atOnce: 3 });

  it('which tags need quotes, and what the others mean', async () => {
    const tags =
      '1.10 1.0 1. 1e3 1E-2 0x1f 0X1F 0o17 0b11 012 089 1_000 1_0.5 0 42 on No y N TRUE Null 2024-01-01 2024-1-1 1.2.3 v1 1-2 12e 0x 1a2b3c4 _1 inf NaN yES'.split(
        ' ',
      );
    const files = {
      ...chart(
        tags
          .map((tag) => `- {plain: ${tag}, written: ${writeScalar(tag)}}`)
          .join('\n')
          .replace(/^/, 'tags:\n'),
        [],
      ),
      'app/templates/deployment.yaml':
        'seen:\n{{ range .Values.tags }}- [{{ kindIs "string" .plain }}, "{{ .plain }}", "{{ .written }}"]\n{{ end }}',
    };
    const { seen } = parse(await helmTemplate({ files }));
    assert.deepEqual(
      seen.map(([, plain, written]: string[]) => [plain, written]),
      tags.map((tag) => [readPlain(tag) ?? '', tag]),
    );
    assert.deepEqual(
      tags.filter((tag, index) => !seen[index][0] && !needsQuotes(tag)),
      [],
    );
  });
});

describe('kustomize build agrees on', () => concurrently(casesOf(kustomize, kustomizeBuild), { atOnce: 3 }));
