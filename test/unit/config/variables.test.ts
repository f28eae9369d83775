import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { readConfig } from '../../../src/config.js';
import { scratchDir } from '../../support/index.js';

describe('the variables', () => {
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

  it('has a default for everything', () => {
    const { repositories, freeze, ...config } = readConfig({ XDG_STATE_HOME: '/state', SLIPWAY_LISTEN: ' ' });
    assert.deepEqual([repositories, freeze.windows], [[], []]);
    assert.deepEqual(JSON.parse(JSON.stringify(config)), {
      dataDirectory: '/state/slipway',
      logLevel: 'info',
      argo: { namespace: 'argocd' },
      git: { allowedUrls: [], committer: { name: 'slipway', email: 'slipway@localhost' } },
      rollouts: { timeout: 900_000, acceptSuspended: false },
      http: { host: '127.0.0.1', port: 8080 },
      notify: { webhookEvents: [] },
      otherArgos: [],
      registries: [],
      checks: [],
      pipelines: [],
    });
  });

  it('turns the scheduler on by its flag or its folder', () => {
    const synthesisOf = (env) => JSON.stringify(readConfig(env).synthesis);
    assert.equal(synthesisOf({ SLIPWAY_SYNTHESIS: '0' }), undefined);
    assert.equal(synthesisOf({ SLIPWAY_SYNTHESIS: 'TRUE' }), '{"concurrency":10,"cooldown":60000}');
    assert.equal(
      synthesisOf({ SLIPWAY_SYNTHESIS: 'false', SLIPWAY_FUNCTIONS_DIR: '/f', SLIPWAY_SYNTHESIS_COOLDOWN: '0s' }),
      '{"functionsDirectory":"/f","concurrency":10,"cooldown":0}',
    );
  });

  it('does not check a variable that has no effect', () => {
    const unused = {
      SKIP_TLS_VERIFY: '?',
      DEPLOYMENT_TIMEOUT: '?',
      LOG_LEVEL: '?',
      SLIPWAY_SYNTHESIS_CONCURRENCY: '?',
    };
    assert.equal(readConfig({ ...unused, SLIPWAY_TIMEOUT: '1m', SLIPWAY_LOG_LEVEL: 'warn' }).rollouts.timeout, 60_000);
  });

  for (const [name, value, message] of [
    ['SLIPWAY_LISTEN', '8080', ': "8080" must be host:port, such as 127.0.0.1:8080.'],
    ['SLIPWAY_FREEZE', 'weekends', ': '],
    ['SLIPWAY_TIMEOUT', '15', ': The timeout "15" must be a duration'],
    ['SLIPWAY_SYNTHESIS', 'yes', ': "yes" must be true or false.'],
    ['LOG_LEVEL', 'Loud', ': "loud" must be debug, info, warn or error.'],
    ['SLIPWAY_GIT_PASSWORD_FILE', '/no/such/file', ': ENOENT'],
    ['SLIPWAY_GIT_URL', 'https://me:hunter2@host/a/../b', ': "https://host/a/../b" is not the start of a git URL'],
    ['ARGO_URL', 'https://argo.example.com', ' needs ARGO_TOKEN'],
    ['ARGO_URL', 'https://me:hunter2@argo.example.com', ': give an http:// or https:// URL, without credentials.'],
  ]) {
    it(`names ${name} when it is ${value}`, () =>
      assert.throws(
        () => readConfig({ [name]: value }),
        (error) =>
          error.name === 'UsageError' && error.message.startsWith(name + message) && !/hunter2|\n/.test(error.message),
      ));
  }
});
