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

/** The forge answered, and said no. */
export class ForgeDenial extends Outage {
  constructor(
    readonly status: number,
    /** The forge's own words. */
    readonly words: string,
    message: string,
  ) {
    super('git-rejected', message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ForgeDenial {
  return error instanceof ForgeDenial && statuses.includes(error.status);
}

/** For `catch`: these statuses give undefined. */
export function ignoring(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  };
}

/** slipway cannot merge into this branch, however long it waits. */
export function cannotMerge(base: string, cause: string, remedy: string): Outage {
  return new Outage(
    'git-rejected',
    `slipway cannot merge into ${base}, since ${cause}: ${remedy}, or let a person merge, with slipway/pull-request: wait.`,
  );
}
