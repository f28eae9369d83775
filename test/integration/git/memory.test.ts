import assert from 'node:assert/strict';
import { AsyncLocalStorage } from 'node:async_hooks';
import { mock } from 'node:test';
import { createGit, OUTPUT_TIMEOUT } from '../../../src/git/local-command.js';
import { countAlive } from '../../support/garbage.js';
import { scratchDir } from '../../support/index.js';

describe('a git command', () => {
  // Temporal keeps an activity, with its input, in an AsyncLocalStorage.
  it("lets go of its caller's context", async () => {
    const storage = new AsyncLocalStorage();
    async function runInContext(): Promise<WeakRef<object>> {
      const context = {};
      await storage.run(context, async () => createGit(scratchDir('git'), {}).raw('version'));
      return new WeakRef(context);
    }

    const contexts = [];
    mock.timers.enable({ apis: ['setTimeout'] });
    try {
      for (let count = 0; count < 4; count++) contexts.push(await runInContext());
      mock.timers.tick(OUTPUT_TIMEOUT);
    } finally {
      mock.timers.reset();
    }
    // Node may still hold the last process.
    assert.equal(await countAlive(contexts.slice(0, -1)), 0);
    storage.disable();
  });
});
