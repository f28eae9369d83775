import { Refusal } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import type { Credentials } from '../git/credentials.js';
import type { Forges } from './types.js';

export function createForges(_dependencies: { credentials: Credentials; log: Log }): Forges {
  return {
    for() {
      throw new Refusal('cannot-write', 'No forge is set up.');
    },
    close: () => undefined,
  };
}
