/** One finding of `slipway doctor`. */
export interface Diagnosis {
  name: string;
  ok: boolean;
  /** What it found; for a failure, also how to fix it. */
  detail: string;
}
