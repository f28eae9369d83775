// Checks of a request's `source`. Each throws a `UsageError`.
import { quoted } from '../common/errors.js';
import { checkText, demand } from '../common/validation.js';
import type { Source } from './result.js';

const ISO_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:\d\d)$/;
const URL_WITHOUT_CREDENTIALS = /^https?:\/\/[^\s/@]+(\/\S*)?$/i;

export const SOURCE_CHECKS: Record<keyof Source, (value: unknown) => string> = {
  commit: (value) => checkText('source commit', value),
  time(value) {
    demand(
      typeof value === 'string' && ISO_TIME.test(value) && !Number.isNaN(Date.parse(value)),
      () =>
        `The source time ${quoted(value)} must be like 2030-01-31T12:00:00Z, as "git log -1 --format=%cI" prints it.`,
    );
    return value;
  },
  url(value) {
    // The value is not quoted, since it may hold a password.
    demand(
      typeof value === 'string' && URL_WITHOUT_CREDENTIALS.test(value),
      () => 'The source URL must start with http:// or https://, and hold no space, user or password.',
    );
    return checkText('source URL', value);
  },
};

/** On one line. */
export function describeSource({ commit, time, url }: Source): string {
  return [commit, time, url].filter(Boolean).join(', ');
}
