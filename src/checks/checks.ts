import { quoted, Refusal } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';

export interface CheckEntry {
  name: string;
}

export interface Checks {
  /** Throws a `Refusal` for a name that the configuration file does not have. */
  demandKnown(names: string[]): void;
}

export function createChecks(entries: () => CheckEntry[], _log: Log): Checks {
  return {
    demandKnown(names) {
      const unknown = names.find((name) => !entries().some((entry) => entry.name === name));
      if (unknown) throw new Refusal('invalid-request', `There is no check ${quoted(unknown)}.`);
    },
  };
}
