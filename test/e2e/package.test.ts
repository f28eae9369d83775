import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import { output, PROJECT_ROOT, scratchDir } from '../support/index.js';

const { scripts, ...manifest } = JSON.parse(readFileSync(`${PROJECT_ROOT}package.json`, 'utf8'));

describe('the packed package, outside the checkout and with only its declared dependencies', () => {
  let project: string;
  let installed: string;

  before(async () => {
    // From a copy without scripts: `prepare` would rebuild dist/ under the other tests.
    const source = scratchDir('source');
    cpSync(`${PROJECT_ROOT}dist`, `${source}/dist`, { recursive: true });
    cpSync(`${PROJECT_ROOT}.gitignore`, `${source}/.gitignore`);
    writeFileSync(`${source}/package.json`, JSON.stringify(manifest));
    const tarball = (
      await output('npm', ['pack', '--silent', '--offline'], { cwd: source, env: { HOME: source } })
    ).trim();

    project = scratchDir('project');
    installed = `${project}/node_modules/slipway`;
    mkdirSync(installed, { recursive: true });
    await output('tar', ['-xzf', `${source}/${tarball}`, '--strip-components=1'], { cwd: installed });
    for (const name of Object.keys(manifest.dependencies)) {
      mkdirSync(dirname(`${project}/node_modules/${name}`), { recursive: true });
      symlinkSync(`${PROJECT_ROOT}node_modules/${name}`, `${project}/node_modules/${name}`);
    }
  });

  const evaluate = (code: string) =>
    output(process.execPath, ['--input-type=module', '--eval', code], { cwd: project });

  it('has an executable', async () => {
    assert.equal((await output(`${installed}/${manifest.bin.slipway}`, ['--version'])).trim(), manifest.version);
  });

  it('exports the client', async () => {
    const code = "import { deploy, status, cancel, list } from 'slipway'; console.log(typeof deploy)";
    assert.equal(await evaluate(code), 'function\n');
  });

  it('has a small CLI that needs no package to call over HTTP', async () => {
    const alone = scratchDir('alone');
    cpSync(installed, alone, { recursive: true });
    rmSync(`${alone}/dist/temporal-sdk.cjs`);
    const { size } = statSync(`${alone}/dist/bin.cjs`);
    assert.ok(size < 300_000, `zod or a handler has got into the CLI: ${size} bytes`);
    const worker = createServer((_request, response) => response.setHeader('slipway-version', '1').end('[]'));
    await once(worker.listen(0, '127.0.0.1'), 'listening');
    const env = { SLIPWAY_URL: `http://127.0.0.1:${worker.address().port}` };
    try {
      assert.equal(await output(process.execPath, [`${alone}/dist/bin.cjs`, 'locks'], { env }), 'Nothing is locked.\n');
    } finally {
      worker.close();
    }
  });

  it("loads the worker's code, and has the workflows prebuilt", async () => {
    const code = `await import('${installed}/dist/doctor.js'); console.log(typeof (await import('${installed}/dist/worker.js')).runWorker)`;
    assert.equal(await evaluate(code), 'function\n');
    assert.match(readFileSync(`${installed}/dist/workflows.bundle.js`, 'utf8'), /function rollout\(/);
  });
});
