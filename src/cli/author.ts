import { userInfo } from 'node:os';
import { MAX_TEXT } from '../domain/common/validation.js';
import { oneLine } from './terminal.js';

function loginName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    // A container may run as a user that has no name.
    return undefined;
  }
}

/** Who runs the command, when `--author` does not say: the person behind the CI job, or the login. */
export function defaultAuthor(
  { SLIPWAY_AUTHOR, GITHUB_ACTOR, GITLAB_USER_LOGIN }: NodeJS.ProcessEnv = process.env,
): string | undefined {
  return (
    oneLine(SLIPWAY_AUTHOR || GITHUB_ACTOR || GITLAB_USER_LOGIN || loginName() || '')
      .trim()
      .slice(0, MAX_TEXT) || undefined
  );
}

export const AUTHOR_OPTION = ['--author <name>', 'who to record (default: the CI user, or your login)'] as const;
