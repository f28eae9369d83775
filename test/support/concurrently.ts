/** With a filter, mocha skips some of the cases, and does not say which. */
const isFiltered = process.argv.some((argument) => /^(-[gf]|--f?grep(=.*)?)$/.test(argument));

/**
 * Declares an `it` for each case. The first starts them all, `atOnce` at a time, and each reports its own outcome.
 * `before` and `after` hooks work as usual; `beforeEach` and `afterEach` do not surround a case.
 */
export function concurrently(cases: Record<string, () => Promise<unknown>>, { atOnce = 8, seconds = 120 } = {}): void {
  const outcomes = new Map<string, Promise<unknown>>();
  const queue = Object.entries(cases);

  function startNext(): void {
    const [title, play] = queue.shift() ?? [];
    if (title === undefined || !play) return;
    const outcome = Promise.resolve().then(play);
    outcomes.set(title, outcome);
    outcome.then(startNext, startNext);
  }

  for (const [index, [title, play]] of Object.entries(cases).entries()) {
    it(title, async () => {
      if (isFiltered) return void (await play());
      for (let lane = 0; index === 0 && lane < atOnce; lane++) startNext();
      // Only if every lane is held by a case that timed out.
      if (!outcomes.has(title)) startNext();
      await outcomes.get(title);
    }).timeout(seconds * 1000);
  }
}
