// What both transports say of a release during an outage.
import { Outage } from '../domain/common/errors.js';
import type { ReleaseResult } from '../domain/release/result.js';

export function withWarning(release: ReleaseResult, warning: string): ReleaseResult {
  return { ...release, warnings: [...release.warnings, warning] };
}

/** For an approval or a rejection that got no answer. */
export function mayHaveCounted(id: string, { code, message }: Outage): Outage {
  return new Outage(code, `${message} The decision may count all the same: "slipway status ${id}" shows that.`);
}
