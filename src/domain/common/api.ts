// What a client and a worker exchange through the `request` workflow. Histories record these field names.

export interface ApiCall {
  /** The name of an operation in `api/operations`. */
  ask: string;
  /** The operation's input, or the value of its `positional` field alone. */
  about?: unknown;
}

/** A long answer is JSON, gzipped and in base64, to stay within Temporal's limit on a payload. */
export type Answer = { value: unknown } | { gzipped: string };
