// `npm run soak` injects more kinds of fault, at random.
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import {
  bareRepo,
  commitsSince,
  concurrently,
  expectResult,
  head,
  imageOf,
  sampleApp,
  sharedRig,
  startPostgres,
  startWorld,
  until,
  untilInGit,
} from '../support/index.js';

describe('a rollout whose worker goes away', () => {
  concurrently({
    async 'between its push and the record of it makes exactly one commit'() {
      const rig = await sharedRig();
      const [world, name] = await Promise.all([startWorld(), sampleApp(rig, { kind: 'plain' })]);
      const [base, bare] = [head(rig, name), bareRepo(rig, name)];
      // The branch has moved when this hook runs, and the push gets its answer only after it.
      writeFileSync(
        `${bare}/hooks/post-receive`,
        '#!/bin/sh\ntouch landed\nwhile [ -e landed ] && [ ! -e answer ]; do sleep 0.1; done\n',
        { mode: 0o755 },
      );
      const { id } = await world.deploy(name, 'v2', '--detach');
      await until('the push', () => existsSync(`${bare}/landed`));
      await world.killWorker();
      writeFileSync(`${bare}/answer`, '');
      await world.startWorker();
      const result = await world.result('status', id, '--follow');
      await world.killWorker();
      expectResult(result, 'deployed');
      assert.deepEqual(
        [result.commit, result.previousImages, commitsSince(rig, name, base)],
        [head(rig, name), [`${imageOf(name)}:v1`], 1],
      );
    },

    async 'by SIGTERM is handed to another on the same PostgreSQL'() {
      const [rig, postgres] = await Promise.all([sharedRig(), startPostgres()]);
      const env = { SLIPWAY_DATABASE_URL: await postgres.createDatabase() };
      const [first, name] = await Promise.all([startWorld({ env }), sampleApp(rig, { kind: 'plain' })]);
      const { id } = await first.deploy(name, 'v2-slow60', '--detach');
      await untilInGit(rig, name, 'v2-slow60');
      const second = await startWorld({ env, namespace: first.namespace });
      assert.equal(await first.killWorker('SIGTERM'), 0);
      expectResult(await second.deploy(name, 'v3'), 'deployed');
      expectResult(await second.result('status', id, '--follow'), 'superseded');
      assert.deepEqual(
        (await second.cli('list', name, '--json')).json.map((row) => [row.id === id, row.status]),
        [
          [false, 'deployed'],
          [true, 'superseded'],
        ],
      );
      await Promise.all([second.killWorker(), postgres.stop()]);
    },
  });
});
