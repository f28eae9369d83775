import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import type { Source } from '../domain/rollout/result.js';
import { SOURCE_CHECKS } from '../domain/rollout/source.js';

export interface SourceFlags {
  sourceCommit?: string;
  sourceTime?: string;
  sourceUrl?: string;
}

export function withSourceFlags(command: Command): Command {
  return command
    .option('--source-commit <sha>', "the commit that the images were built from (default: the CI job's)")
    .option('--source-time <time>', "that commit's time, in ISO 8601 (default: the CI job's)")
    .option('--source-url <url>', 'the CI run that built them (default: this one)');
}

/** What `read` gives, or nothing if it throws. A CI system's odd value must not fail a deploy that never asked for it. */
function ifUsable(read: () => string | undefined): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** GitHub has no variable for it, but the event of a push has it. */
function githubCommitTime({ GITHUB_EVENT_PATH = '', GITHUB_SHA }: NodeJS.ProcessEnv): string | undefined {
  const event = JSON.parse(readFileSync(GITHUB_EVENT_PATH, 'utf8')) as {
    head_commit?: { id?: string; timestamp?: string };
  };
  const { id = GITHUB_SHA, timestamp } = event.head_commit ?? {};
  return id === GITHUB_SHA ? timestamp : undefined;
}

function sourceInCi(env: NodeJS.ProcessEnv): Source {
  if (!env.GITHUB_SHA)
    return { commit: env.CI_COMMIT_SHA, time: env.CI_COMMIT_TIMESTAMP, url: env.CI_PIPELINE_URL ?? env.CI_JOB_URL };
  const { GITHUB_SERVER_URL: server = 'https://github.com', GITHUB_REPOSITORY: repository, GITHUB_RUN_ID: run } = env;
  return {
    commit: env.GITHUB_SHA,
    time: ifUsable(() => githubCommitTime(env)),
    url: repository && run && `${server}/${repository}/actions/runs/${run}`,
  };
}

/** The flags, and for those not given what GitHub or GitLab says. An empty flag leaves its field out. */
export function sourceOf({ sourceCommit, sourceTime, sourceUrl }: SourceFlags, env = process.env): Source | undefined {
  const inCi = sourceInCi(env);
  const defaultOf = (field: keyof Source): string | undefined => ifUsable(() => SOURCE_CHECKS[field](inCi[field]));
  const commit = sourceCommit ?? defaultOf('commit');
  const isCommitOfCi = !commit || inCi.commit?.startsWith(commit);
  const time = sourceTime ?? (isCommitOfCi ? defaultOf('time') : undefined);
  const fields = Object.entries({ commit, time, url: sourceUrl ?? defaultOf('url') }).filter(([, value]) => value);
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}
