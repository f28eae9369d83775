import { parseConfigFile } from '../../../src/config/file.js';
import { parseSettings } from '../../../src/config/parse.js';
import { createAppTokens } from '../../../src/forge/app-tokens.js';
import { createForges } from '../../../src/forge/forges.js';
import type { Pace } from '../../../src/forge/schedule.js';
import type { Forge, PullRequest } from '../../../src/forge/types.js';
import { createCredentials } from '../../../src/git/credentials.js';
import { createLog } from '../../../src/worker/log.js';
import { stoppable, until } from '../../support/index.js';

const QUICK_PACE = { minIntervalMs: 100, maxIntervalMs: 400 };

/** A repository on some forge, and what people can do there. Its base branch is `main`. */
export interface Hosted {
  url: string;
  /** The `forge` key of its entry. */
  forge: object;
  token: string;
  pace?: Pace;
  /** Each returns the new head. */
  createBranch(branch: string, path: string): Promise<string>;
  commit(branch: string, path: string): Promise<string>;
  /** No push by slipway, and a merge needs one approval. */
  protect(rule?: { check?: string; upToDate?: boolean }): Promise<void>;
  allowOnlySquash(): Promise<void>;
  /** All as `reviewer`. */
  approve(number: number): Promise<void>;
  withdrawApproval(number: number): Promise<void>;
  merge(number: number): Promise<void>;
  close(number: number): Promise<void>;
  comment(number: number, body: string): Promise<void>;
  passCheck(commit: string, check: string): Promise<void>;
  pullRequestCount(): Promise<number>;
  branches(): Promise<string[]>;
  comments(number: number): Promise<string[]>;
  /** `context state` of each status that was set, oldest first. */
  statuses(commit: string): Promise<string[]>;
  mainCommit(): Promise<{ id: string; message: string; parents: number }>;
}

export function entriesOf(repositories: object[], env: Record<string, string>) {
  return parseSettings(env, parseConfigFile('/slipway.yaml', JSON.stringify({ repositories }))).repositories;
}

export function connect(
  repositories: object[],
  env: Record<string, string>,
  pace = QUICK_PACE,
  gitHubWriteIntervalMs = 0,
) {
  const settings = { entries: entriesOf(repositories, env) };
  const credentials = createCredentials(() => settings.entries, createAppTokens());
  const forges = createForges({ credentials, log: createLog('silent'), pace, gitHubWriteIntervalMs });
  return { settings, credentials, forges, close: stoppable(() => forges.close()) };
}

export function entryOf({ url, forge }: Pick<Hosted, 'url' | 'forge'>, more = {}): object {
  return { url, username: 'slipway', password: { env: 'TOKEN' }, forge: { ...forge, ...more } };
}

export function forgeOf(hosted: Hosted, more = {}, token = hosted.token): Forge {
  return connect([entryOf(hosted, more)], { TOKEN: token }, hosted.pace).forges.for(hosted.url);
}

/** Watches a pull request, and keeps what the listener gets. */
export function watching(forge: Forge, number: number) {
  const seen: (PullRequest | Error)[] = [];
  const stop = forge.watch(number, (one) => seen.push(one));
  const untilSeen = (what: string, isWanted: (last: any) => unknown): Promise<any> =>
    until(what, () => seen.length > 0 && Boolean(isWanted(seen.at(-1))) && seen.at(-1));
  return { seen, stop, until: untilSeen };
}
