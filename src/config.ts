// The worker's settings, read once from the environment. docs/settings.md describes each.
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { type Env, matching, Variables } from './config/variables.js';
import { MINUTE, SECOND } from './domain/common/duration.js';
import { quoted, UsageError } from './domain/common/errors.js';
import type { Secret, Secrets } from './domain/common/secret.js';
import { checkDuration } from './domain/common/validation.js';
import { parseFreeze } from './domain/rollout/freeze.js';
import type { Freeze } from './domain/rollout/locks.js';
import { DEFAULT_TIMEOUT } from './domain/rollout/request.js';
import type { GitOptions } from './git/types.js';

export interface Config {
  dataDirectory: string;
  logLevel: string;
  databaseUrl?: Secret;
  temporalUiUrl?: string;
  argo: {
    namespace: string;
    /** Set to reach Argo CD through its REST API; otherwise through Kubernetes. */
    api?: { url: string; token: Secret; skipTlsVerify: boolean };
    /** For links. */
    uiUrl?: string;
  };
  git: Omit<GitOptions, 'directory' | 'log' | 'onPush'>;
  rollouts: { timeout: number; acceptSuspended: boolean; registryProxy?: string };
  freeze: Freeze;
  http: { host: string; port: number; deployTokens?: Secrets; jwtSecrets?: Secrets };
  notify: { webhookUrl?: Secret; webhookSecret?: Secret; webhookEvents: string[]; slackUrl?: Secret };
  /** Absent when the scheduler is off. */
  synthesis?: { functionsDirectory?: string; concurrency: number; cooldown: number };
}

function parseListen(text: string): { host: string; port: number } {
  const [, host, port] = /^(.*):(\d{1,5})$/.exec(text) ?? [];
  if (host === undefined || Number(port) > 65535)
    throw new Error(`${quoted(text)} must be host:port, such as 127.0.0.1:8080.`);
  return { host: host.replace(/^\[(.*)\]$/, '$1') || '0.0.0.0', port: Number(port) };
}

function readArgo(variables: Variables): Config['argo'] {
  const [url, token] = [variables.url('ARGO_URL'), variables.secret('ARGO_TOKEN')];
  if (url && !token)
    throw new UsageError('ARGO_URL needs ARGO_TOKEN: set both, or neither to reach Argo CD through Kubernetes.');
  return {
    namespace: variables.text('ARGO_NAMESPACE') ?? 'argocd',
    api: url && token ? { url, token, skipTlsVerify: variables.flag('SKIP_TLS_VERIFY') } : undefined,
    uiUrl: variables.url('ARGO_UI_URL', 'ARGO_URL_ALIAS') ?? url,
  };
}

function readGit(variables: Variables): Config['git'] {
  return {
    allowedUrls: variables.list('SLIPWAY_GIT_URL'),
    username: variables.text('SLIPWAY_GIT_USERNAME'),
    password: variables.secret('SLIPWAY_GIT_PASSWORD'),
    sshKeyPath: variables.parsed(['SLIPWAY_GIT_SSH_KEY', 'SSH_KEY_PATH'], resolve),
    sshKeyPassphrase: variables.secret('SLIPWAY_GIT_SSH_KEY_PASSPHRASE', 'SSH_KEY_PASS'),
    knownHostsPath: variables.parsed(['SLIPWAY_GIT_KNOWN_HOSTS', 'SSH_KNOWN_HOSTS'], resolve),
    committer: {
      name: variables.text('SLIPWAY_GIT_COMMIT_NAME', 'SSH_COMMIT_USER') ?? 'slipway',
      email: variables.text('SLIPWAY_GIT_COMMIT_EMAIL', 'SSH_COMMIT_MAIL') ?? 'slipway@localhost',
    },
  };
}

/** Node takes a zone that it does not know for UTC, which would move the windows by hours and say nothing. */
function parseTimeZone(text: string): string {
  try {
    return new Intl.DateTimeFormat('en-US', { timeZone: text.replace(/^:/, '') }).resolvedOptions().timeZone;
  } catch {
    throw new Error(`${quoted(text)} must be a zone such as Europe/Berlin or UTC, since SLIPWAY_FREEZE is read in it.`);
  }
}

function readFreeze(variables: Variables): Freeze {
  const windows = variables.parsed(['SLIPWAY_FREEZE', 'LOCKDOWN_SCHEDULE'], parseFreeze) ?? [];
  const named = windows.length > 0 ? variables.parsed(['TZ'], parseTimeZone) : undefined;
  return { windows, timeZone: named ?? new Intl.DateTimeFormat('en-US').resolvedOptions().timeZone ?? 'UTC' };
}

function readSynthesis(variables: Variables): Config['synthesis'] {
  const functionsDirectory = variables.parsed(['SLIPWAY_FUNCTIONS_DIR'], resolve);
  if (!functionsDirectory && !variables.flag('SLIPWAY_SYNTHESIS')) return undefined;
  return {
    functionsDirectory,
    concurrency: variables.count('SLIPWAY_SYNTHESIS_CONCURRENCY') ?? 10,
    cooldown: variables.parsed(['SLIPWAY_SYNTHESIS_COOLDOWN'], (text) => checkDuration('cooldown', text, 0)) ?? MINUTE,
  };
}

/** Throws a `UsageError` that names the variable at fault. */
export function readConfig(env: Env = process.env): Config {
  const variables = new Variables(env);
  const stateHome = variables.text('XDG_STATE_HOME') ?? join(homedir(), '.local', 'state');
  return {
    dataDirectory: resolve(variables.text('SLIPWAY_DATA_DIR') ?? join(stateHome, 'slipway')),
    logLevel:
      variables.parsed(['SLIPWAY_LOG_LEVEL', 'LOG_LEVEL'], (text) =>
        matching(text.toLowerCase(), /^(debug|info|warn|error)$/, 'debug, info, warn or error'),
      ) ?? 'info',
    databaseUrl: variables.secret('SLIPWAY_DATABASE_URL'),
    temporalUiUrl: variables.url('TEMPORAL_UI_URL'),
    argo: readArgo(variables),
    git: readGit(variables),
    rollouts: {
      timeout:
        variables.parsed(['SLIPWAY_TIMEOUT'], (text) => checkDuration('timeout', text)) ??
        (variables.count('DEPLOYMENT_TIMEOUT') ?? DEFAULT_TIMEOUT / SECOND) * SECOND,
      acceptSuspended: variables.flag('SLIPWAY_ACCEPT_SUSPENDED', 'ACCEPT_SUSPENDED_APP'),
      registryProxy: variables.text('SLIPWAY_REGISTRY_PROXY', 'DOCKER_IMAGES_PROXY')?.replace(/\/+$/, ''),
    },
    freeze: readFreeze(variables),
    http: {
      ...(variables.parsed(['SLIPWAY_LISTEN'], parseListen) ?? { host: '127.0.0.1', port: 8080 }),
      deployTokens: variables.secrets('SLIPWAY_DEPLOY_TOKEN', 'ARGO_WATCHER_DEPLOY_TOKEN'),
      jwtSecrets: variables.secrets('SLIPWAY_JWT_SECRET', 'JWT_SECRET'),
    },
    notify: {
      webhookUrl: variables.secret('SLIPWAY_WEBHOOK_URL'),
      webhookSecret: variables.secret('SLIPWAY_WEBHOOK_SECRET'),
      webhookEvents: variables.list('SLIPWAY_WEBHOOK_EVENTS'),
      slackUrl: variables.secret('SLIPWAY_SLACK_URL'),
    },
    synthesis: readSynthesis(variables),
  };
}
