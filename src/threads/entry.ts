// The program of a thread: it runs one task at a time, and has the main thread do all its I/O.
import { parentPort } from 'node:worker_threads';
import {
  decode,
  encode,
  type FromThread,
  type Outcome,
  type Packed,
  returned,
  threw,
  type ToThread,
  valueOf,
} from './messages.js';

const waiting = new Map<number, (outcome: Outcome) => void>();
let lastCall = 0;

const send = (message: FromThread): void => parentPort?.postMessage(encode(message));

async function run({ moduleUrl, name, args }: ToThread & { kind: 'start' }): Promise<void> {
  let hasEnded = false;

  async function call(method: number, callArgs: unknown[]): Promise<unknown> {
    const id = ++lastCall;
    const outcome = await new Promise<Outcome>((resolve) => {
      // Work that the task did not wait for stops here, since the methods are now another task's.
      if (hasEnded) return;
      waiting.set(id, resolve);
      send({ kind: 'call', id, method, args: callArgs });
    });
    return unpack(valueOf(outcome));
  }

  function unpack({ data, methods }: Packed): unknown {
    const proxies = Object.entries(methods).map(([key, method]) => [key, (...given: unknown[]) => call(method, given)]);
    return proxies.length > 0 ? { ...(data as object), ...Object.fromEntries(proxies) } : data;
  }

  let outcome: Outcome;
  try {
    const exports = (await import(moduleUrl)) as Record<string, (...given: unknown[]) => unknown>;
    const task = exports[name];
    if (!task) throw new Error(`${moduleUrl} exports no ${name}.`);
    outcome = returned(await task(...args.map(unpack)));
  } catch (error) {
    outcome = threw(error);
  }
  hasEnded = true;
  waiting.clear();
  send({ kind: 'end', outcome });
}

parentPort?.on('message', (bytes: Uint8Array) => {
  const message = decode<ToThread>(bytes);
  if (message.kind === 'start') return void run(message);
  waiting.get(message.id)?.(message.outcome);
  waiting.delete(message.id);
});
