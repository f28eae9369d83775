import assert from 'node:assert/strict';
import { describeChecks } from '../../src/cli/tables.js';

describe("doctor's table", () => {
  it('starts every line of detail in one column, past the longest name', () => {
    const checks = [
      { name: 'git', ok: false, detail: 'one\ntwo' },
      { name: 'Argo CD version', ok: true, detail: 'v3.4.3' },
    ];
    assert.deepEqual(describeChecks(checks).split('\n'), [
      'FAIL  git              one',
      '                       two',
      'ok    Argo CD version  v3.4.3',
    ]);
  });
});
