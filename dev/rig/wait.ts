import { setTimeout as sleep } from 'node:timers/promises';

type Falsy = false | 0 | '' | null | undefined;

/** Calls `check` until it gives a truthy value, and returns that. An error counts as "not yet". */
export async function until<T>(what: string, check: () => T | Falsy | Promise<T | Falsy>, seconds = 50): Promise<T> {
  let last: unknown;
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(100)) {
    try {
      const value = await check();
      if (value) return value;
      last = undefined;
    } catch (error) {
      last = error;
    }
  }
  throw new Error(`Gave up waiting for ${what}${last instanceof Error ? `: ${last.message}` : ''}`);
}
