import assert from 'node:assert/strict';
import { checkArgoVersion } from '../../../src/doctor/argo-version.js';

describe("the doctor's check of Argo CD's version", () => {
  for (const [version, ok, detail] of [
    ['2.9.22', false, /upgrade Argo CD to 2.12.0/],
    ['2.12.3', true, /does not report the images/],
    ['3.10.0', true, /^3.10.0$/],
    [undefined, true, /unknown/],
  ] as const) {
    it(`${ok ? 'passes' : 'fails'} ${version}`, async () => {
      const diagnosis = await checkArgoVersion({ version: async () => version });
      assert.equal(diagnosis.ok, ok);
      assert.match(diagnosis.detail, detail);
    });
  }
});
