import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { concurrently, PROJECT_ROOT, run, scratchDir } from '../../support/index.js';

/** A machine whose PATH holds only these shell scripts. */
function machineWith(scripts: Record<string, string>) {
  const dir = scratchDir('machine');
  mkdirSync(`${dir}/bin`);
  for (const [name, script] of Object.entries(scripts))
    writeFileSync(`${dir}/bin/${name}`, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const find = (name: string) =>
    run(process.execPath, ['--import', 'tsx', '--print', `require('./dev/rig/tools.ts').tool('${name}')`], {
      cwd: PROJECT_ROOT,
      env: { PATH: `${dir}/bin`, SLIPWAY_TOOLS: `${dir}/cache`, CALLS: `${dir}/calls` },
    });
  return { dir, find, installs: () => readFileSync(`${dir}/calls`, 'utf8').length };
}

const INSTALLER = 'echo >> "$CALLS"; /bin/mkdir -p "$5/bin"';

describe('finding the tools', () => {
  concurrently({
    async 'takes a program from PATH'() {
      const { dir, find } = machineWith({ helm: '' });
      assert.equal((await find('helm')).stdout.trim(), `${dir}/bin/helm`);
    },
    async 'says what to install when there is no installer'() {
      assert.match((await machineWith({}).find('helm')).stderr, /helm is not on PATH\. Install micromamba/);
    },
    async 'passes over a client, and installs the server'() {
      const { dir, find } = machineWith({ argocd: 'echo argocd controls a server', conda: INSTALLER });
      assert.ok((await find('argocd')).stdout.startsWith(`${dir}/cache/`));
    },
    async 'installs again after a broken install, and then no more'() {
      const { find, installs } = machineWith({
        mamba: `${INSTALLER}; [ -e "$CALLS.tried" ] || { echo > "$CALLS.tried"; exit 1; }`,
      });
      const codes = [(await find('etcd')).code, (await find('etcd')).code, (await find('helm')).code];
      assert.deepEqual([codes, installs()], [[1, 0, 0], 2]);
    },
  });
});
