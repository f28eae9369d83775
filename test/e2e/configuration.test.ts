import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { expectResult, sampleApp, scratchDir, sharedRig, until, World } from '../support/index.js';

describe('a worker with a configuration file', () => {
  it('does not start on a mistake, and follows the file once it runs', async () => {
    const [rig, path] = [await sharedRig(), `${scratchDir('config')}/slipway.yaml`];
    const env = { SLIPWAY_CONFIG: path, SLIPWAY_GIT_URL: '', SLIPWAY_GIT_PASSWORD: '', GIT_TOKEN: rig.git.password };
    const [world, name] = await Promise.all([World.create(rig, { env }), sampleApp(rig)]);
    const withPassword = (password: string): string =>
      `repositories:\n  - url: ${rig.git.url}\n    username: ${rig.git.username}\n    password: ${password}\n`;
    const logged = (text: string) => until(`the log line "${text}"`, () => world.worker.log().includes(text));

    writeFileSync(path, withPassword(rig.git.password));
    for (const { code, stdout, stderr } of await Promise.all(
      ['worker', 'doctor'].map((command) => world.asWorker({}, command)),
    )) {
      assert.notEqual(code, 0);
      assert.match(stdout + stderr, /slipway\.yaml, line 4: repositories\[0\]\.password must be/);
      assert.ok(!(stdout + stderr).includes(rig.git.password));
    }

    writeFileSync(path, 'repositories: []');
    await world.startWorker();
    try {
      expectResult(await world.deploy(name, 'v2'), 'refused', 'cannot-write');
      writeFileSync(path, withPassword('{env: GIT_TOKEN}'));
      const [doctor] = await Promise.all([world.asWorker({}, 'doctor', name), logged('reloaded the configuration')]);
      assert.equal(doctor.code, 0, doctor.stdout);
      writeFileSync(path, withPassword(rig.git.password));
      await logged('the last valid one stays');
      expectResult(await world.deploy(name, 'v2'), 'deployed');
      assert.ok(!world.worker.log().includes(rig.git.password));
    } finally {
      await world.killWorker();
    }
  }).timeout(120_000);
});
