import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { readConfig } from '../../src/config.js';
import { scratchDir } from '../support/index.js';

describe('readConfig', () => {
  it("takes argo-watcher's variables, and prefers slipway's own", async () => {
    const { rollouts, http, git, freeze } = readConfig({
      DEPLOYMENT_TIMEOUT: '60',
      ACCEPT_SUSPENDED_APP: 'true',
      DOCKER_IMAGES_PROXY: 'cache.example.com/',
      LOCKDOWN_SCHEDULE: 'Fri 16:00 - Mon 08:00',
      SSH_KEY_PATH: '/keys/id',
      JWT_SECRET: ' with,comma\n',
      ARGO_WATCHER_DEPLOY_TOKEN: 'theirs',
      SLIPWAY_DEPLOY_TOKEN: 'old, new',
    });
    assert.deepEqual(rollouts, { timeout: 60_000, acceptSuspended: true, registryProxy: 'cache.example.com' });
    assert.deepEqual(
      [await http.jwtSecrets(), await http.deployTokens(), git.sshKeyPath, freeze.windows.length],
      [['with,comma'], ['old', 'new'], '/keys/id', 1],
    );
  });

  it("reads a secret's file at each use", async () => {
    const file = `${scratchDir('config')}/password`;
    writeFileSync(file, '\uFEFFfirst\r\n');
    const { password } = readConfig({ SLIPWAY_GIT_PASSWORD_FILE: file }).git;
    assert.equal(await password(), 'first');
    writeFileSync(file, 'second');
    assert.equal(await password(), 'second');
  });

  it('reads a freeze in TZ, and minds a wrong zone only with a freeze', () => {
    const zoneOf = (TZ) => readConfig({ TZ, SLIPWAY_FREEZE: 'Fri 16:00 - Mon 08:00' }).freeze.timeZone;
    assert.deepEqual(['Europe/Berlin', ':Asia/Tokyo', 'UTC'].map(zoneOf), ['Europe/Berlin', 'Asia/Tokyo', 'UTC']);
    for (const zone of ['Europe/Berlinn', 'CET-1CEST,M3.5.0,M10.5.0/3']) {
      assert.throws(() => zoneOf(zone), { message: /^TZ: / });
      assert.doesNotThrow(() => readConfig({ TZ: zone }));
    }
  });

  for (const [name, value] of [
    ['SLIPWAY_LISTEN', '8080'],
    ['SLIPWAY_FREEZE', 'weekends'],
    ['SLIPWAY_TIMEOUT', '15'],
    ['SLIPWAY_SYNTHESIS', 'yes'],
    ['SLIPWAY_GIT_PASSWORD_FILE', '/no/such/file'],
    ['ARGO_URL', 'https://argo.example.com'],
    ['ARGO_URL', 'https://me:hunter2@argo.example.com'],
  ]) {
    it(`names ${name} when it is ${value}`, () =>
      assert.throws(
        () => readConfig({ [name]: value }),
        ({ message }) => message.startsWith(name) && !message.includes('hunter2'),
      ));
  }
});
