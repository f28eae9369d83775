// One push: its command, how far it got, and what the server made of it.
import type { Command, Ran } from './command.js';
import { failureOf, isDenial, wordsOf } from './failure.js';

export type PushResult =
  | { kind: 'accepted' }
  /** The branch was not where the push expected it. */
  | { kind: 'stale' }
  /** `scope` is what the refusal is known to be about: the branch, the server's present state, or perhaps one commit. */
  | { kind: 'declined'; words: string; scope: 'branch' | 'moment' | 'unknown' }
  | { kind: 'failed'; error: Error };

/** git packs objects only once the server has told its refs, and the server can take nothing without the pack. */
const PACKING = /(Enumerating|Counting|Writing) objects|^Total \d/m;
const MOMENTARY =
  /failed to (update|lock|write)|cannot lock|incorrect old value|unpacker error|internal (server )?error|try again/i;
const PROTECTED = /protected branch|GH006|through a pull request|can only be modified through pull requests/i;
/** A server's hooks may work for long without a word. */
const HOOK_PATIENCE_FACTOR = 3;

export class Push {
  /** Until this is set, stopping the push is sure to leave the server as it was. */
  mayHaveSent = false;
  private readonly stopper = new AbortController();

  constructor(
    readonly branch: string,
    readonly commit: string,
    /** Where the branch must be; undefined if it must not exist. An ancestor of `commit`. */
    readonly expected: string | undefined,
    private readonly dryRun = false,
  ) {}

  stop(): void {
    this.stopper.abort();
  }

  command(url: string, patience: number): Command {
    const ref = `refs/heads/${this.branch}`;
    // The lease forces nothing, since the commit descends from what it names. It makes the push a strict
    // compare-and-swap: a plain one would also succeed on a rewound branch, and bring back what was removed.
    const lease = `--force-with-lease=${ref}:${this.expected ?? ''}`;
    const options = ['--porcelain', '--progress', lease, ...(this.dryRun ? ['--dry-run'] : [])];
    return {
      args: ['push', ...options, url, `${this.commit}:${ref}`],
      signal: this.stopper.signal,
      patience: (stderr) => {
        this.mayHaveSent ||= PACKING.test(stderr);
        return this.mayHaveSent ? patience * HOOK_PATIENCE_FACTOR : patience;
      },
    };
  }

  resultOf(ran: Ran, url: string): PushResult {
    if (ran.ok) return { kind: 'accepted' };
    const [, verdict, reason = ''] = /^!\t\S+\t\[(.*?)\](?: \((.*)\))?$/m.exec(ran.stdout.toString()) ?? [];
    if (verdict === 'rejected') return { kind: 'stale' };
    if (verdict === 'remote rejected') {
      const said = wordsOf(`${ran.stderr}\n(${reason})`);
      const scope = MOMENTARY.test(reason) ? 'moment' : PROTECTED.test(said) ? 'branch' : 'unknown';
      const advice =
        scope === 'moment' ? '' : `\nIf the branch is protected, let slipway's user push to it, or use --branch NAME.`;
      return { kind: 'declined', words: `${url} declined the push to ${this.branch}: ${said}${advice}`, scope };
    }
    const error = failureOf(ran, url);
    if (!isDenial(error)) return { kind: 'failed', error };
    return { kind: 'declined', words: error.message, scope: /\b413\b/.test(ran.stderr) ? 'unknown' : 'branch' };
  }
}
