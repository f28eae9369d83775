import { Outage } from '../domain/common/errors.js';

/** The forge did not answer, or asked for a pause of `retryAfterMs`. */
export class ForgeUnavailable extends Outage {
  constructor(
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super('git-unreachable', message);
  }
}
