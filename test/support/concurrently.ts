import { parseArgs } from 'node:util';

/** Whether mocha will run a test. It tells a test nothing of its filter, so this reads --grep and --fgrep again. */
function isSelected(test: Mocha.Test): boolean {
  const { grep, fgrep, invert } = parseArgs({
    strict: false,
    options: {
      grep: { type: 'string', short: 'g' },
      fgrep: { type: 'string', short: 'f' },
      invert: { type: 'boolean', short: 'i' },
    },
  }).values;
  const title = test.fullTitle();
  const matches = typeof grep === 'string' ? new RegExp(grep).test(title) : title.includes(`${fgrep ?? ''}`);
  return matches !== Boolean(invert);
}

/**
 * Declares an `it` for each case. The first starts them all, `atOnce` at a time, and each reports its own outcome.
 * `before` and `after` hooks work as usual; `beforeEach` and `afterEach` do not surround a case.
 */
export function concurrently(cases: Record<string, () => Promise<unknown>>, { atOnce = 8, seconds = 120 } = {}): void {
  const outcomes = new Map<string, Promise<unknown>>();

  function start(title: string): Promise<unknown> {
    const outcome = Promise.resolve().then(cases[title]);
    outcomes.set(title, outcome);
    outcome.then(startNext, startNext);
    return outcome;
  }

  function startNext(): void {
    const next = tests.find((test) => !outcomes.has(test.title) && isSelected(test));
    if (next) void start(next.title);
  }

  const tests: Mocha.Test[] = Object.keys(cases).map((title) =>
    it(title, async () => {
      if (outcomes.size === 0) for (let count = 0; count < atOnce; count++) startNext();
      // It has not started only if cases that timed out are still running.
      await (outcomes.get(title) ?? start(title));
    }).timeout(seconds * 1000),
  );
}
