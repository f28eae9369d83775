// What passes between the main thread and another. Values are serialized by `node:v8`, which keeps a Buffer a Buffer.
import { deserialize, serialize } from 'node:v8';
import { messageOf, Outage, Refusal } from '../domain/common/errors.js';
import { RenderError } from '../domain/synthesis/resources.js';

/** A value whose methods stay on the main thread, where they are called by number. Only the top level may have any. */
export interface Packed {
  data: unknown;
  methods: Record<string, number>;
}

export type Outcome =
  | { kind: 'returned'; value: Packed }
  | { kind: 'threw'; name: string; message: string; code?: unknown; stack?: string };

export interface Call {
  kind: 'call';
  id: number;
  method: number;
  args: unknown[];
}

export type ToThread =
  { kind: 'start'; moduleUrl: string; name: string; args: Packed[] } | { kind: 'reply'; id: number; outcome: Outcome };

export type FromThread = Call | { kind: 'end'; outcome: Outcome };

export const encode = (message: ToThread | FromThread | Outcome): Buffer => serialize(message);
export const decode = <T extends ToThread | FromThread | Outcome>(bytes: Uint8Array): T => deserialize(bytes) as T;

export const returned = (data: unknown): Outcome => ({ kind: 'returned', value: { data, methods: {} } });

export function threw(error: unknown): Outcome {
  const { name = 'Error', code, stack } = error instanceof Error ? (error as Error & { code?: unknown }) : {};
  const isExpected = error instanceof Refusal || error instanceof Outage;
  return { kind: 'threw', name, code, message: messageOf(error), stack: isExpected ? undefined : stack };
}

/** The value, or else throws the error as an instance of its class. */
export function valueOf(outcome: Outcome): Packed {
  if (outcome.kind === 'returned') return outcome.value;
  const { name, code, message, stack } = outcome;
  if (name === 'Refusal') throw new Refusal(code as Refusal['code'], message);
  if (name === 'Outage') throw new Outage(code as Outage['code'], message);
  if (name === 'RenderError') throw new RenderError(message);
  throw Object.assign(new Error(message), { name, stack });
}
