// What git needs to know of a GitHub App. `forge/app-tokens.ts` gets its tokens.
import { retry } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import type { Secret } from '../domain/common/secret.js';
import type { ForgeAddress } from './forge-address.js';

/** Their pauses add up to 7.5 s. */
const UNKNOWN_TOKEN_RETRIES = 4;

export interface GitHubApp {
  /** The app's id, or its client id. */
  id: number | string;
  privateKey: Secret;
}

/** An installation token, for one repository. */
export interface AppToken {
  value: string;
  /** Whether some of GitHub's servers may not know it yet. */
  isNew(): boolean;
  /** For a token that GitHub no longer accepts: the next use gets another. */
  discard(): void;
}

export interface AppTokens {
  /** Throws an `Outage`. Callers that come while a token is being created share it. */
  for(app: GitHubApp, address: ForgeAddress): Promise<AppToken>;
}

class UnknownToken extends Error {}

/**
 * Runs `work` again while GitHub does not know its app token. A new token is given a few seconds to spread, and an
 * older one has been revoked and is replaced. The last result is returned, whatever it is.
 */
export function retryUnknownToken<T>(work: () => Promise<{ result: T; unknownToken?: AppToken }>): Promise<T> {
  const attempt = async (count: number): Promise<T> => {
    const { result, unknownToken } = await work();
    if (!unknownToken || count > UNKNOWN_TOKEN_RETRIES) return result;
    if (!unknownToken.isNew()) unknownToken.discard();
    throw new UnknownToken();
  };
  return retry(attempt, {
    minTimeout: SECOND / 2,
    randomize: false,
    shouldRetry: ({ error }) => error instanceof UnknownToken,
  });
}
