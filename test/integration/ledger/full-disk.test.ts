import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { run, scratchDir } from '../../support/index.js';
import { sampleResult } from '../../support/samples.js';
import { servers } from '../http/served.js';
import { emptyDatabase } from './databases.js';

const WORKER = [process.execPath, '--import=tsx', new URL('filling-worker.ts', import.meta.url).pathname];
const MOUNT = 'mount -t tmpfs -o size=4m none "$DIRECTORY"';
const MOUNT_MIRRORS = 'mkdir "$DIRECTORY/mirrors" && mount -t tmpfs -o size=4m none "$DIRECTORY/mirrors"';

describe('a full disk', () => {
  const serve = servers();

  // Small filesystems in a user namespace need no root. Where the kernel allows none, a limit on file size stands in.
  it("is noticed, the ledger's or the mirrors', and so is its end", async () => {
    const env = { PATH: process.env.PATH, DIRECTORY: scratchDir('full') };
    const inNamespace = (script, ...args) => run('unshare', ['-Urm', 'sh', '-c', script, 'sh', ...args], { env });
    const canMount = (await inNamespace(MOUNT)).code === 0;
    const { stdout, stderr } = await (canMount
      ? inNamespace(`${MOUNT} && ${MOUNT_MIRRORS} && exec "$@"`, ...WORKER)
      : run(WORKER[0], WORKER.slice(1), { env: { ...env, LIMIT: 'file-size' } }));
    const reason = canMount ? 'data directory is full' : 'data directory cannot be written (EFBIG)';
    const well = { saved: true };
    assert.equal(stderr, '');
    assert.deepEqual(JSON.parse(stdout), [well, { reason, saved: false }, well, { reason, saved: canMount }, well]);
  });

  it('fails every probe but liveness, and shows in the metrics', async () => {
    const served = await serve();
    mkdirSync(`${served.directory}/.write-probe`);
    const paths = ['/livez', '/readyz', '/healthz', '/metrics', '/api/v1/reachability'];
    const [live, ready, health, metrics, reachability] = await Promise.all(paths.map((path) => served.get(path)));
    assert.deepEqual([live.code, ready.code, health.code, reachability.json.reason], [200, 503, 503, 'database']);
    assert.equal(ready.json.reason, 'data directory cannot be written (EISDIR)');
    assert.match(metrics.text, /^state_unavailable 1$/m);
  });

  it('of PostgreSQL fails each ping from the first refused write until one succeeds', async () => {
    const database = await emptyDatabase('postgres');
    const ledger = database.open();
    await ledger.ping();
    const refuse = (table) => `create trigger is_full before insert on ${table} execute function no_room();`;
    await database.script(`
      create function no_room() returns trigger language plpgsql as 'begin raise disk_full; end';
      ${refuse('slipway_rollouts')} ${refuse('slipway_probe')}`);
    await assert.rejects(ledger.save(sampleResult()), /disk_full/);
    assert.equal(await ledger.count({}), 0);
    for (let round = 0; round < 2; round++) await assert.rejects(ledger.ping(), /disk_full/);
    await database.script('drop function no_room cascade');
    await ledger.ping();
  });
});
