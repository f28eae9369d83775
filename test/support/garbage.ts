import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** How many of `references` something still holds after a full garbage collection. */
export async function countAlive(references: WeakRef<object>[]): Promise<number> {
  setFlagsFromString('--expose-gc');
  // A WeakRef holds its target until the end of the turn that made or read it.
  await nextTurn();
  runInNewContext('gc()');
  return references.filter((reference) => reference.deref()).length;
}
