// The client's pages against the operation's. test/integration/http/request-workflow.test.ts has Temporal's limit.
import assert from 'node:assert/strict';
import { fleetOperations } from '../../../src/api/operations/fleet.js';
import { TEMPORAL_CALLER } from '../../../src/auth/caller.js';
import { operationNamed } from '../../../src/client/methods.js';
import { withPagedApps } from '../../../src/client/paged-apps.js';
import { UsageError } from '../../../src/domain/common/errors.js';

const fleetOf = (count: number) =>
  Array.from({ length: count }, (_, index) => ({ app: `argocd/app-${String(index).padStart(5, '0')}` }));

/** Through a transport that carries no more than `maxRows`. */
async function list(rows: object[], maxRows: number, input = {}) {
  let calls = 0;
  const context: any = { caller: TEMPORAL_CALLER, appRows: async () => rows };
  const transport = withPagedApps(async (_operation, input) => {
    calls++;
    const page = await fleetOperations.apps.handle(fleetOperations.apps.input.parse(input), context);
    if (page.length > maxRows) throw new UsageError(`too large, at call ${calls}`);
    return page;
  });
  return { rows: await transport(operationNamed('apps'), input), calls };
}

describe('a list of apps in pages', () => {
  for (const [apps, maxRows, calls] of [
    [2000, 2000, 1],
    [10_000, 6000, 4],
    [2001, 1500, 5],
  ]) {
    it(`has each of ${apps} apps once, in ${calls} calls that carry ${maxRows}`, async () =>
      assert.deepEqual(await list(fleetOf(apps), maxRows), { rows: fleetOf(apps), calls }));
  }

  it('fails with the first refusal if no page fits, or if the caller chose the page', async () => {
    await assert.rejects(list(fleetOf(20), 5), /at call 1$/);
    await assert.rejects(list(fleetOf(200), 100, { limit: 150 }), /at call 1$/);
  });
});
