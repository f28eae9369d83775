import assert from 'node:assert/strict';
import { satisfies } from '../../../src/domain/common/image.js';
import { imagesSetBy, writeTargets } from '../../../src/manifests/index.js';
import { after, API, contextOf, imagesOf, type Layout, plan } from './fixture.js';
import { argoWatcher, writeToLayouts } from './layouts/annotations.js';
import { directory } from './layouts/directory.js';
import { helm } from './layouts/helm.js';
import { kustomize } from './layouts/kustomize.js';
import { sharing } from './layouts/sharing.js';

async function assertSets(layout: Layout, images: string[]): Promise<void> {
  const set = await imagesSetBy(contextOf(layout));
  const missing = images.filter((wanted) => !set.some((image) => satisfies(image, wanted, layout.registryProxy)));
  assert.deepEqual(missing, [], `the files set ${set.join(', ')}`);
}

async function assertWrites(layout: Layout): Promise<void> {
  const { changes, previousImages, warnings, target } = await plan(layout);
  const expected = Object.entries(layout.edits ?? {}).map(([path, edit]) => {
    const before = String(changes.find((change) => change.path === path)?.before);
    return [path, typeof edit === 'string' ? edit : edit.reduce((text, [from, to]) => text.replace(from, to), before)];
  });
  assert.deepEqual(
    Object.fromEntries(changes.map(({ path, after }) => [path, String(after)])),
    Object.fromEntries(expected),
  );
  assert.deepEqual(previousImages, layout.previous ?? [`${API}:v1`]);
  assert.match(warnings.join('\n'), layout.warns ?? /^$/);
  assert.ok(writeTargets(contextOf(layout).app, imagesOf(layout)).some((one) => one.repoURL === target.repoURL));

  const deployed = after(layout, changes);
  await assertSets(deployed, imagesOf(layout));
  assert.deepEqual((await plan(deployed)).changes, [], 'a second deploy changes something');
  if (previousImages.length === 0) return;
  const restored = after(deployed, (await plan(deployed, previousImages)).changes);
  await assertSets(restored, previousImages);
  assert.deepEqual((await plan(restored)).previousImages, previousImages, 'a rollback leaves something else');
}

const tables = {
  Helm: helm,
  Kustomize: kustomize,
  directories: directory,
  sharing,
  'slipway/write-to': writeToLayouts,
  'argo-watcher': argoWatcher,
};

for (const [group, layouts] of Object.entries(tables)) {
  describe(`planImages: ${group}`, () => {
    for (const [name, layout] of Object.entries(layouts)) {
      const [code, message] = layout.refused ?? [];
      if (code) it(`refuses ${name}`, () => assert.rejects(plan(layout), { name: 'Refusal', code, message }));
      else it(`writes and undoes ${name}`, () => assertWrites(layout));
    }
  });
}
