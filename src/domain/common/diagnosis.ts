/** The result of one check of `slipway doctor`. */
export interface Diagnosis {
  name: string;
  ok: boolean;
  /** What the check found; for a failure, also how to fix it. */
  detail: string;
}
