// What the judge knows of a check. Its address and token stay with the worker, since all of this may enter a history.

/** Durations are milliseconds. */
export interface CheckSchedule {
  every: number;
  /** From the moment the verdict's conditions first hold to the first measurement. */
  after: number;
  /** So many breaches in a row fail the rollout. */
  failures: number;
}

/** What one measurement found. `text` is the values, or why there are none. */
export interface Reading {
  kind: 'pass' | 'breach' | 'inconclusive';
  text: string;
  /** Set if it is inconclusive only because nothing has been recorded of this version yet. */
  isEarly?: true;
}

export interface Measurement extends Reading {
  /** When it began, in epoch milliseconds. */
  at: number;
}

/** What `${service}` and `${stage}` stand for. */
export interface StageNames {
  service: string;
  stage: string;
}
