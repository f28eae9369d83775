// What a failed git command means.
import { Outage } from '../domain/common/errors.js';
import type { Ran } from './command.js';

/** The mirror cannot be trusted. It is only a cache, so the cure is a new one. */
export class Damage extends Error {
  override readonly name = 'Damage';
}

export type Cause = 'damage' | 'no-such-ref' | 'redirect' | 'denied' | 'outage';

// The first match decides. Damage comes first, since it also makes the other side hang up.
const CAUSES: [Cause, RegExp][] = [
  ['damage', /\.lock': File exists|bad (tree )?object|is corrupt|object file .* is empty|packfile .* (index|accessed)/],
  ['damage', /(unable to|could not) (read|unpack) (tree )?[0-9a-f]{40}/i],
  ['damage', /insufficient permission for adding|Unable to create temporary file|No space left/i],
  ['no-such-ref', /couldn't find remote ref|not our ref|unadvertised object|no such remote ref/],
  ['redirect', /(returned error:|HTTP) 30\d/],
  ['outage', /(returned error:|HTTP) (408|425|429|5\d\d)/],
  [
    'denied',
    /(returned error:|HTTP) 4\d\d|Authentication failed|could not read (Username|Password)|repository '.*' not found/,
  ],
  ['denied', /Host key verification failed|Permission denied \(|Too many authentication failures|no matching .* found/],
  ['denied', /certificate (problem|verif)|certificate subject name|error setting certificate|mismatched algorithms/i],
  [
    'outage',
    /unable to access|RPC failed|^ssh: |^kex_|Connection (closed|reset|timed out|to .* closed)|not responding|Broken pipe/m,
  ],
  // Over SSH a host refuses in words of its own choosing.
  [
    'denied',
    /does not appear to be a git repository|not found|not be found|not exist|denied|not allowed|permission|read.only|unauthorized|is this a git repository/i,
  ],
  [
    'outage',
    /Could not read from remote|hung up|early EOF|unexpected disconnect|remote error|protocol error|expected flush/,
  ],
];

export function causeOf({ stderr, stopped }: Ran): Cause {
  if (stopped) return 'outage';
  const ours = stderr.replace(/^remote: .*$/gm, '');
  const [cause = 'damage'] = CAUSES.find(([kind, pattern]) => pattern.test(kind === 'denied' ? stderr : ours)) ?? [];
  return cause;
}

const NOISE =
  /^(remote: )?((Enumerating|Counting|Compressing|Writing|Receiving|Resolving|Unpacking) (objects|deltas)|Delta compression|Total \d)|^(remote:$|hint:|error: failed to push some refs|Please make sure you have|and the repository exists|Everything up-to-date|@+$)/;
const MAX_WORDS = 1500;

/** What git and the server said, on one line, without progress reports and terminal colours. */
export function wordsOf(stderr: string): string {
  const lines = stderr
    .split(/[\r\n]+/)
    .map((line) =>
      line
        .replace(/\p{Cc}\[[\d;]*[a-zA-Z]/gu, '')
        .replace(/[\p{Cc}\s]+/gu, ' ')
        .trim(),
    )
    .filter((line) => line && !NOISE.test(line))
    .map((line) => line.replace(/^(remote|fatal): /, ''));
  const words = [...new Set(lines)].join(' ');
  return words.length > MAX_WORDS ? `${words.slice(0, MAX_WORDS)}…` : words;
}

/** The error for a failed command that talked to `url`. */
export function failureOf(ran: Ran, url: string): Error {
  // After a 401 git looks for other credentials, and complains only of finding none.
  const words = wordsOf(ran.stderr.replace(/could not read Username.*/, 'It did not accept the credentials.'));
  switch (causeOf(ran)) {
    case 'damage':
      return new Damage(words);
    case 'redirect':
      return new Outage(
        'git-rejected',
        `${url} redirects, and slipway does not take its credentials along: set the repoURL to the repository's present address.`,
      );
    case 'denied':
      return new Outage('git-rejected', `${url} refused slipway: ${words} (${adviceFor(words)})`);
    default:
      return new Outage('git-unreachable', `${url} did not answer${words ? `: ${words}` : '.'}`);
  }
}

function adviceFor(words: string): string {
  if (/host key/i.test(words)) return "put the host's key in the file that SLIPWAY_GIT_KNOWN_HOSTS names";
  if (/certificate/i.test(words)) return 'set GIT_SSL_CAINFO to the certificate of its authority';
  if (/publickey/.test(words)) return 'check SLIPWAY_GIT_SSH_KEY, its passphrase, and that the host knows this key';
  return "check the address, slipway's git credentials, and that they may read and write this repository";
}

export const isDenial = (error: unknown): error is Outage => error instanceof Outage && error.code === 'git-rejected';

export const shuttingDown = (): Outage => new Outage('git-unreachable', 'This worker is shutting down.');
