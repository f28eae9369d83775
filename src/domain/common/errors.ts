import type { AbortedCode, RefusedCode } from '../rollout/result.js';
import { truncate } from './text.js';

/** The caller asked for something malformed. Nothing was started. */
export class UsageError extends Error {
  override readonly name: string = 'UsageError';
}

export class UnknownRollout extends UsageError {
  override readonly name = 'UnknownRollout';
  constructor(id: string) {
    super(`There is no rollout ${id}: "slipway list" shows the ids.`);
  }
}

export class UnknownRelease extends UsageError {
  override readonly name = 'UnknownRelease';
  constructor(id: string) {
    super(`There is no release ${id}: "slipway releases" shows the ids.`);
  }
}

export const NOT_COUNTED_CODES = ['own-release', 'not-waiting', 'repeated'] as const;

/** An approval or a rejection did not count, and the release is as it was. */
export class NotCounted extends Error {
  override readonly name = 'NotCounted';
  constructor(
    readonly code: (typeof NOT_COUNTED_CODES)[number],
    message: string,
  ) {
    super(message);
  }
}

/** slipway will not do this, and a retry would not help. The message names the cause and the way out. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
  constructor(
    readonly code: RefusedCode,
    message: string,
  ) {
    super(message);
  }
}

/** Something that slipway depends on did not answer. A retry may help. */
export class Outage extends Error {
  override readonly name = 'Outage';
  constructor(
    readonly code: AbortedCode,
    message: string,
  ) {
    super(message);
  }
}

/** The caller has no credential, a bad one, or a shared secret without the permission. */
export class Unauthorized extends Error {
  override readonly name = 'Unauthorized';
}

/** The caller's credential is good, but does not allow this. */
export class Forbidden extends Error {
  override readonly name = 'Forbidden';
}

/** An OIDC provider did not answer, so a credential is known neither to be good nor to be bad. A retry may help. */
export class IssuerUnavailable extends Error {
  override readonly name = 'IssuerUnavailable';
}

/** The caller has reached a limit of the worker's, and may try again later. */
export class TooManyRequests extends Error {
  override readonly name = 'TooManyRequests';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Users' text for a message: quoted, on one line, and short. */
export function quoted(value: unknown): string {
  const text = JSON.stringify(value) ?? String(value);
  return truncate(text, 120);
}
