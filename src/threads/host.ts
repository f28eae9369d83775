// The main thread's side of one task: it answers the task's calls, and keeps a record of what the task learned by them.
import { createHash } from 'node:crypto';
import { serialize } from 'node:v8';
import { type Call, type Outcome, type Packed, threw } from './messages.js';

type Method = (...args: unknown[]) => unknown;

/** Whether an answer depends only on its call's arguments, or on a passing state too. */
export type IsLasting = (answer: unknown, args: unknown[]) => boolean;

export interface RecordedCall {
  method: number;
  args: unknown[];
  /** Of the outcome. */
  digest: string;
  /** Those of the object that it returned. */
  methods: Record<string, number>;
}

export const digestOf = (value: unknown): string => createHash('sha256').update(serialize(value)).digest('base64');

const isPlainObject = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;

export class Host {
  /** In the order in which they ended, so each comes after the call that gave its method. */
  readonly calls: RecordedCall[] = [];
  readonly args: Packed[];
  /** False once the task got an answer that is not recorded, and may differ the next time. */
  isRepeatable = true;
  private readonly methods: { name: string; call: Method }[] = [];

  constructor(
    args: unknown[],
    /** The methods whose calls are too large to record, by name. */
    private readonly unrecorded: Record<string, IsLasting> = {},
  ) {
    this.args = args.map((arg) => this.pack(arg));
  }

  async answer({ method, args }: Pick<Call, 'method' | 'args'>): Promise<Outcome> {
    const { name, call } = this.methods[method] ?? {};
    let outcome: Outcome;
    try {
      const { data, methods } = this.pack(await call?.(...args));
      // Of an object with methods, such as a commit's files, the task sees nothing else.
      outcome = { kind: 'returned', value: { data: Object.keys(methods).length > 0 ? {} : data, methods } };
    } catch (error) {
      outcome = threw(error);
    }
    const isLasting = this.unrecorded[name ?? ''];
    if (isLasting) this.isRepeatable &&= outcome.kind === 'returned' && isLasting(outcome.value.data, args);
    else this.calls.push({ method, args, ...summaryOf(outcome) });
    return outcome;
  }

  /** Whether these arguments give every answer that an earlier task with the same data got. Its result then holds. */
  async answersAlike(earlier: RecordedCall[]): Promise<boolean> {
    const renumbered = new Map<number, number>();
    for (const { method, args, digest, methods } of earlier) {
      const now = summaryOf(await this.answer({ method: renumbered.get(method) ?? method, args }));
      if (now.digest !== digest) return false;
      for (const [name, number] of Object.entries(methods)) renumbered.set(number, now.methods[name] as number);
    }
    return true;
  }

  private pack(value: unknown): Packed {
    if (!isPlainObject(value)) return { data: value, methods: {} };
    const packed = { data: {} as Record<string, unknown>, methods: {} as Record<string, number> };
    for (const [name, field] of Object.entries(value)) {
      if (typeof field !== 'function') packed.data[name] = field;
      else packed.methods[name] = this.methods.push({ name, call: (field as Method).bind(value) }) - 1;
    }
    return packed;
  }
}

function summaryOf(outcome: Outcome): Pick<RecordedCall, 'digest' | 'methods'> {
  if (outcome.kind === 'threw') return { digest: digestOf(outcome), methods: {} };
  const { data, methods } = outcome.value;
  return { digest: digestOf([data, Object.keys(methods)]), methods };
}
