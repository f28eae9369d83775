import assert from 'node:assert/strict';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { buildSync } from 'esbuild';
import type { Composition } from '../../../src/domain/synthesis/resources.js';
import { generatedFile } from '../../../src/render/file.js';
import { type FunctionCall, runFunction } from '../../../src/render/function.js';
import { imagesOf } from '../../../src/render/manifests.js';
import { output, PROJECT_ROOT, scratchDir, tool, until } from '../../support/index.js';
import { composition } from '../../unit/synthesis/fixtures.js';

const ITEM = '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}';
const list = (fields: string): string => `echo '{"kind": "ResourceList", ${fields}}'`;
const GOOD = list(`"items": [${ITEM}]`);
const SETTINGS = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' }, data: { COLOR: 'red' } };

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

describe('a KRM function', () => {
  let folder: string;
  let count = 0;
  before(() => (folder = scratchDir('functions')));

  function call(changes: Partial<FunctionCall>, { timeoutMs = 30_000, signal = new AbortController().signal } = {}) {
    const defaults = { name: '', functionsDirectory: folder, composition: composition(), inputs: new Map() };
    return runFunction({ ...defaults, ...changes }, { timeoutMs, signal });
  }
  function script(body: string): string {
    writeFileSync(`${folder}/f${++count}`, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    return `f${count}`;
  }
  const saved = (name: string): string => readFileSync(`${folder}/${name}`, 'utf8');

  it('gets its inputs and the Composition on stdin, and its arguments as they are', async () => {
    const name = script(`cat > ${folder}/stdin; printf %s "$1" > ${folder}/argument; ${GOOD}`);
    await call({ name, args: ['$(id); *'], inputs: new Map([['settings', SETTINGS]]) });
    const { items, functionConfig } = JSON.parse(saved('stdin'));
    assert.deepEqual(items[0].metadata.annotations, { 'slipway/input-key': 'settings' });
    assert.deepEqual([functionConfig.spec, functionConfig.status], [composition().spec, undefined]);
    assert.equal(saved('argument'), '$(id); *');
  });

  it("gets none of the worker's environment but PATH", async () => {
    await call({ name: script(`env > ${folder}/env; ${GOOD}`) });
    const names = saved('env').match(/^\w+/gm);
    assert.deepEqual(
      names?.filter((name) => !['PWD', 'OLDPWD', 'SHLVL', '_'].includes(name)),
      ['PATH'],
    );
  });

  it('may print YAML, warn, and ignore a large input', async () => {
    const name = script(
      `printf 'kind: ResourceList\\nitems: [${ITEM}]\\nresults: [{severity: warning, message: old}]'`,
    );
    const { manifests, results } = await call({
      name,
      inputs: new Map([['big', { ...SETTINGS, data: 'x'.repeat(1e6) }]]),
    });
    assert.deepEqual([manifests.length, results], [1, [{ severity: 'warning', message: 'old' }]]);
  });

  it('may pass its inputs through without their being rendered', async () => {
    const name = script(`sed 's/"items":\\[/&${ITEM},/'`);
    const { manifests } = await call({ name, inputs: new Map([['settings', SETTINGS]]) });
    assert.deepEqual(
      manifests.map(({ metadata }) => metadata.name),
      ['a'],
    );
  });

  const failures: [string, string, RegExp][] = [
    ['exits with an error', `${GOOD}; echo the database is away >&2; exit 3`, /exited with 3: the database is away/],
    ['is killed', 'kill -9 $$', /killed by SIGKILL/],
    [
      'reports an error',
      list(`"items": [${ITEM}], "results": [{"severity": "error", "message": "no port"}]`),
      /no port/,
    ],
    [
      'reports an error and exits',
      `${list('"results": [{"severity": "error", "message": "no port"}]')}; exit 1`,
      /no port/,
    ],
    ['prints nothing', 'true', /empty/],
    ['prints no ResourceList', 'echo done', /one ResourceList/],
    ['prints half of one', `echo '{"kind": "ResourceList", "items": ['`, /invalid/],
    ['prints without end', 'yes', /16 MB/],
  ];
  for (const [what, body, message] of failures) {
    it(`fails when it ${what}`, () => assert.rejects(call({ name: script(body) }), { name: 'RenderError', message }));
  }

  it('fails at the timeout', () =>
    assert.rejects(call({ name: script('sleep 600') }, { timeoutMs: 100 }), /timed out/));

  for (const [when, rest] of [
    ['it is stopped', 'wait'],
    ['it exits', GOOD],
  ]) {
    it(`leaves no process behind when ${when}`, async () => {
      const stop = new AbortController();
      const name = script(`sleep 600 & echo $! > $0.pid; ${rest}`);
      const rendering = call({ name }, stop);
      const pid = await until('its child', () => Number(saved(`${name}.pid`)));
      if (rest === 'wait') stop.abort(new Error('replaced'));
      await (rest === 'wait' ? assert.rejects(rendering, /replaced/) : rendering);
      await until('its child to end', () => !isRunning(pid));
    });
  }

  it('runs only from the functions folder', async () => {
    const inner = scratchDir('allowed');
    const outside = `${folder}/${script(GOOD)}`;
    symlinkSync(outside, `${inner}/link`);
    for (const name of [outside, `../..${outside}`, 'link', 'missing', '..', 'sh'])
      await assert.rejects(call({ name, functionsDirectory: inner }), /no function/);
    await assert.rejects(call({ name: 'sh', functionsDirectory: undefined }), /set SLIPWAY_FUNCTIONS_DIR/);
  });

  it('must be executable', async () => {
    writeFileSync(`${folder}/plain`, GOOD);
    await assert.rejects(call({ name: 'plain' }), /could not be started \(EACCES\)/);
  });

  it('can be the example', async () => {
    buildSync({
      entryPoints: [`${PROJECT_ROOT}examples/web-service/web-service.ts`],
      outfile: `${folder}/web-service`,
    });
    const shop: Composition = composition();
    const example = {
      name: 'web-service',
      args: ['proxy:v1'],
      composition: shop,
      inputs: new Map([['settings', SETTINGS]]),
    };
    await assert.rejects(call(example), /Set spec.values.image/);
    shop.spec.values = { image: 'shop:v1' };
    assert.deepEqual(imagesOf((await call(example)).manifests), ['proxy:v1', 'shop:v1']);
  });

  it("gives a file from which Kubernetes' own parser reads the same text", async () => {
    const texts = [
      'no',
      'On',
      'y',
      '~',
      'null',
      '1_000',
      '0X1F',
      '0o17',
      '1e3',
      '1:20',
      '.inf',
      '2026-01-05',
      '<<',
      '=',
      'a\u0085b',
      'a\u2028b',
      'a\n---\nb\n',
      ' a\n\tb',
      'é: ✓',
    ];
    const data = Object.fromEntries(texts.map((text, index) => [`k${index}`, text]));
    const input = generatedFile('team/shop', [{ ...SETTINGS, data: { ...data, on: 'x', '010': 'x' } }]);
    writeFileSync(`${folder}/file.yaml`, input);
    const args = ['patch', '--local', '-f', `${folder}/file.yaml`, '--type=merge', '-p', '{}', '-o', 'json'];
    assert.deepEqual(JSON.parse(await output(tool('kubectl'), args)).data, { ...data, on: 'x', '010': 'x' });
  });
});
