// What a failed git command means, and the error to report for it.
import { Outage } from '../domain/common/errors.js';
import { truncate } from '../domain/common/text.js';
import { type RepositoryEntry, settingName } from './credentials.js';
import type { CommandFailure } from './process-group.js';

/** The mirror on disk cannot be trusted. It is only a cache, so it is replaced. */
export class CorruptMirrorError extends Error {
  override readonly name = 'CorruptMirrorError';
}

export interface RemoteFailure extends CommandFailure {
  url: string;
  /** Whose credentials the command had. */
  entry: RepositoryEntry;
}

export type Cause = 'corrupt-mirror' | 'no-such-ref' | 'redirect' | 'denied' | 'unavailable';

// The first match decides. A corrupt mirror comes first, since it also makes the server hang up.
const CAUSES: [Cause, RegExp][] = [
  [
    'corrupt-mirror',
    /\.lock': File exists|bad (tree )?object|is corrupt|object file .* is empty|packfile .* (index|accessed)/,
  ],
  ['corrupt-mirror', /(unable to|could not) (read|unpack) (tree )?[0-9a-f]{40}/i],
  ['corrupt-mirror', /insufficient permission for adding|Unable to create temporary file|No space left/i],
  ['no-such-ref', /couldn't find remote ref|not our ref|unadvertised object|no such remote ref/],
  ['redirect', /(returned error:|HTTP) 30\d/],
  ['unavailable', /(returned error:|HTTP) (408|425|429|5\d\d)/],
  [
    'denied',
    /(returned error:|HTTP) 4\d\d|Authentication failed|could not read (Username|Password)|repository '.*' not found/,
  ],
  ['denied', /Host key verification failed|Permission denied \(|Too many authentication failures|no matching .* found/],
  ['denied', /certificate (problem|verif)|certificate subject name|error setting certificate|mismatched algorithms/i],
  [
    'unavailable',
    /unable to access|RPC failed|^ssh: |^kex_|Connection (closed|reset|timed out|to .* closed)|not responding|Broken pipe/m,
  ],
  // Over SSH there is no status code, and each host words a refusal in its own way.
  [
    'denied',
    /does not appear to be a git repository|not found|not be found|not exist|denied|not allowed|permission|read.only|unauthorized|is this a git repository/i,
  ],
  [
    'unavailable',
    /Could not read from remote|hung up|early EOF|unexpected disconnect|remote error|protocol error|expected flush/,
  ],
];

export function causeOf({ stderr, wasStopped }: CommandFailure): Cause {
  if (wasStopped) return 'unavailable';
  // What the server says may show a denial, but nothing about the mirror or the connection.
  const fromGit = stderr.replace(/^remote: .*$/gm, '');
  const match = CAUSES.find(([cause, pattern]) => pattern.test(cause === 'denied' ? stderr : fromGit));
  return match?.[0] ?? 'corrupt-mirror';
}

/** What GitHub says to a token that it does not know. */
export function isUnknownToken(failure: CommandFailure): boolean {
  const words = /repository .*not found|Authentication failed|could not read Username/i;
  return causeOf(failure) === 'denied' && words.test(failure.stderr);
}

const NOISE =
  /^(remote: )?((Enumerating|Counting|Compressing|Writing|Receiving|Resolving|Unpacking) (objects|deltas)|Delta compression|Total \d)|^(remote:$|hint:|warning: filtering not recognized|error: failed to push some refs|Please make sure you have|and the repository exists|Everything up-to-date|@+$)/;
const MAX_SUMMARY_LENGTH = 1500;

/** What git and the server said, on one line, without progress reports and terminal colours. */
export function summarize(stderr: string): string {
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
  const summary = [...new Set(lines)].join(' ');
  return truncate(summary, MAX_SUMMARY_LENGTH);
}

export function toError(failure: RemoteFailure): Error {
  const { url, entry, stderr } = failure;
  // After a 401 git looks for other credentials, and complains only of finding none.
  const summary = summarize(stderr.replace(/could not read Username.*/, 'It did not accept the credentials.'));
  switch (causeOf(failure)) {
    case 'corrupt-mirror':
      return new CorruptMirrorError(summary);
    case 'redirect':
      return new Outage(
        'git-rejected',
        `${url} redirects, and slipway does not take its credentials along: set the repoURL to the repository's present address.`,
      );
    case 'denied':
      return new Outage('git-rejected', `${url} refused slipway: ${summary} (${adviceFor(summary, entry)})`);
    default:
      return new Outage('git-unreachable', `${url} did not answer${summary ? `: ${summary}` : '.'}`);
  }
}

function adviceFor(summary: string, entry: RepositoryEntry): string {
  const { protocol } = entry.prefix;
  if (/host key/i.test(summary)) return `put the host's key in the file named by ${settingName(entry, 'knownHosts')}`;
  if (/certificate/i.test(summary)) return 'set GIT_SSL_CAINFO to the certificate of its authority';
  if (/publickey/.test(summary))
    return `check ${settingName(entry, 'sshKey')}, its passphrase, and that the host knows this key`;
  if (protocol === 'file') return "check the path, and that the worker's user may read and write it";
  if (entry.githubApp && protocol !== 'ssh')
    return `check that GitHub App ${entry.githubApp.id} may read and write this repository's contents`;
  const credential = settingName(entry, protocol === 'ssh' ? 'sshKey' : 'password');
  return `check the address and ${credential}, whose account must be allowed to read and write this repository`;
}

export function isDenial(error: unknown): error is Outage {
  return error instanceof Outage && error.code === 'git-rejected';
}

/** Whether another try may succeed. */
export function isTransient(error: unknown): boolean {
  return error instanceof CorruptMirrorError || (error instanceof Outage && !isDenial(error));
}

export function shuttingDown(): Outage {
  return new Outage('git-unreachable', 'This worker is shutting down.');
}
