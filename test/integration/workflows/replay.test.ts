// A workflow that an earlier release started must go on under this one. `npm run histories` records them.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { Worker } from '@temporalio/worker';
import * as workflows from '../../../src/workflows/index.js';
import { PROJECT_ROOT } from '../../support/index.js';
import '../../support/quiet-temporal.js';

const DIRECTORY = `${PROJECT_ROOT}test/histories`;
const files = readdirSync(DIRECTORY, { recursive: true }).filter((file) => file.endsWith('.json'));
const recorded = files.map((file) => JSON.parse(readFileSync(`${DIRECTORY}/${file}`, 'utf8')));

describe('recorded histories', () => {
  const replays = [];
  before(async () => {
    const workflowBundle = { codePath: `${PROJECT_ROOT}dist/workflows.bundle.js` };
    for await (const replay of Worker.runReplayHistories({ workflowBundle }, recorded)) replays.push(replay);
  });

  it('cover every type of workflow', () => {
    const types = recorded.map(
      ({ history }) => history.events[0].workflowExecutionStartedEventAttributes.workflowType.name,
    );
    assert.deepEqual([...new Set(types)].sort(), Object.keys(workflows).sort());
  });

  for (const [index, file] of files.entries()) {
    it(`replay ${file}`, () =>
      assert.deepEqual([replays[index].workflowId, replays[index].error], [recorded[index].workflowId, undefined]));
  }
});
