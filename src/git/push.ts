// One push: its command, how far it got, and why it failed.
import { explainDecline } from './decline.js';
import { isDenial, type RemoteFailure, summarize, toError } from './failure.js';
import type { Command } from './process-group.js';

/** The server got the push and did not take it. */
export type RejectedPush =
  /** The branch was not where the push expected it. */
  | { kind: 'stale' }
  /** `cause` is `branch` if any commit would be declined, and `unknown` if it may be the fault of one commit. */
  | { kind: 'declined'; message: string; cause: 'branch' | 'transient' | 'unknown' };

export type PushResult = { kind: 'accepted' } | RejectedPush | { kind: 'failed'; error: Error };

/** git packs objects only once the server has listed its refs, and the server can take nothing without the pack. */
const PACKING = /(Enumerating|Counting|Writing) objects|^Total \d/m;
const PAYLOAD_TOO_LARGE = /\b413\b/;
/** The line of `--porcelain` for a ref that was not updated. simple-git's result leaves those out. */
const REJECTED_REF = /^!\t\S+\t\[(?<status>.*?)\](?: \((?<reason>.*)\))?$/m;
/** A server's hooks may run for long without any output. */
const HOOK_TIMEOUT_FACTOR = 3;

export class Push {
  /** Until this is set, stopping the push is sure to leave the server as it was. */
  mayHaveSent = false;
  private readonly stopping = new AbortController();

  constructor(
    readonly branch: string,
    readonly commit: string,
    /** Where the branch must be; undefined if it must not exist. An ancestor of `commit`, but for an `exclusive` update. */
    readonly expectedTip: string | undefined,
    private readonly options: { dryRun?: boolean } = {},
  ) {}

  stop(): void {
    this.stopping.abort();
  }

  command(url: string, timeoutMs: number): Command<unknown> {
    const ref = `refs/heads/${this.branch}`;
    // The lease makes the push a strict compare-and-swap: a plain one would also succeed on a rewound branch, and bring
    // back what was removed. It forces only the commit of a pull request, over the one that slipway pushed there before.
    const lease = `--force-with-lease=${ref}:${this.expectedTip ?? ''}`;
    // Unless it is there, simple-git appends `--verbose`, whose lines would end up in error messages.
    const quiet = ['--verbose', '--no-verbose'];
    const options = ['--porcelain', '--progress', ...quiet, lease, ...(this.options.dryRun ? ['--dry-run'] : [])];
    return {
      run: (git) => git.push(url, `${this.commit}:${ref}`, options),
      signal: this.stopping.signal,
      timeoutMs: (stderr) => {
        this.mayHaveSent ||= PACKING.test(stderr);
        return this.mayHaveSent ? timeoutMs * HOOK_TIMEOUT_FACTOR : timeoutMs;
      },
    };
  }

  explain(failure: RemoteFailure): PushResult {
    const { status, reason = '' } = REJECTED_REF.exec(failure.stdout)?.groups ?? {};
    if (status === 'rejected') return { kind: 'stale' };
    if (status === 'remote rejected') return this.declined(failure, reason);
    const error = toError(failure);
    if (!isDenial(error)) return { kind: 'failed', error };
    const cause = PAYLOAD_TOO_LARGE.test(failure.stderr) ? 'unknown' : 'branch';
    return { kind: 'declined', message: error.message, cause };
  }

  private declined({ url, stderr }: RemoteFailure, reason: string): RejectedPush {
    const summary = summarize(`${stderr}\n(${reason})`);
    const { cause, advice } = explainDecline(reason, summary);
    const message = `${url} declined the push to ${this.branch}: ${summary}`;
    return { kind: 'declined', message: advice ? `${message}\n${advice}` : message, cause };
  }
}
