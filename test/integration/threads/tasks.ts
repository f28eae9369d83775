// What the tests of threads run.
import { isMainThread } from 'node:worker_threads';
import { beforeParsing } from '../../../src/threads/budget.js';

export function whereParsed(sizes: number[]): string {
  try {
    sizes.forEach(beforeParsing);
  } catch {
    return 'swallowed';
  }
  return isMainThread ? 'main' : 'thread';
}

export async function readThrough({ open }): Promise<unknown> {
  beforeParsing(100_000);
  try {
    return await (await open('main')).read('a.yaml');
  } catch (error) {
    if (error.name === 'Refusal') return `${error.constructor.name} ${error.code}`;
    throw error;
  }
}

export function spin(): never {
  for (;;);
}

export function fillMemory(): never {
  for (const kept = []; ;) kept.push(new Array(100_000).fill(kept.length));
}

export function exit(): never {
  process.exit();
}
