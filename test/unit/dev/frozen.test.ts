// What a release stored is the only witness of its formats, so the tests' copies of it must never change.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { newHistoryFolder } from '../../../dev/history-folder.js';
import { PROJECT_ROOT, scratchDir } from '../../support/index.js';

const read = (path) => readFileSync(`${PROJECT_ROOT}${path}`);
const filesIn = (folder, pattern) =>
  readdirSync(`${PROJECT_ROOT}${folder}`, { recursive: true })
    .filter((file) => pattern.test(file))
    .map((file) => `${folder}/${file}`);

describe('frozen fixtures', () => {
  it('are exactly the histories and ledgers of test/frozen.sha256', () => {
    const files = [...filesIn('test/histories', /\.json$/), ...filesIn('test/integration/ledger', /^format-.*\.sql$/)];
    const actual = files.map((file) => `${createHash('sha256').update(read(file)).digest('hex')}  ${file}`);
    const frozen = read('test/frozen.sha256').toString().trim().split('\n');
    assert.deepEqual(actual.sort(), frozen.sort());
  });
});

describe('the history recorder', () => {
  it('refuses a version that is recorded', () => {
    assert.throws(() => newHistoryFolder(`${PROJECT_ROOT}test/histories/0.1.0`), /never overwritten.*patched/);
  });

  it('saves no history with a secret in a payload', () => {
    const folder = newHistoryFolder(`${scratchDir('histories')}/9.9.9`);
    assert.throws(() => folder.save('rollout', { data: btoa('{"token":"s3cret"}') }, ['s3cret']), /holds a secret/);
  });

  it('writes each history once', () => {
    const directory = `${scratchDir('histories')}/9.9.9`;
    const folder = newHistoryFolder(directory);
    folder.save('rollout', { take: 1 });
    assert.throws(() => folder.save('rollout', { take: 2 }), { code: 'EEXIST' });
    assert.equal(readFileSync(`${directory}/rollout.json`, 'utf8'), '{"take":1}\n');
  });
});
