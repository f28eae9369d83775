// Every setting of the worker, with its type and default. The variables and the configuration file both fill it.
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import type { AuthConfig } from '../auth/settings.js';
import { checkRetention } from '../domain/audit/period.js';
import { DEFAULT_ARGO_NAMESPACE } from '../domain/common/app-id.js';
import { MINUTE, SECOND } from '../domain/common/duration.js';
import { checkDuration } from '../domain/common/validation.js';
import { parseFreeze } from '../domain/rollout/freeze.js';
import { DEFAULT_TIMEOUT } from '../domain/rollout/request.js';
import { defaultEntries } from '../git/credentials.js';
import { WHEN_VALID } from './fields.js';
import { fileSchema } from './file-schema.js';
import * as variable from './variable-fields.js';

const dataDirectory = z
  .object({
    path: variable.path.optional(),
    stateHome: variable.text.default(() => join(homedir(), '.local', 'state')),
  })
  .transform(({ path, stateHome }) => path ?? resolve(stateHome, 'slipway'));

const argo = z
  .object({
    namespace: variable.text.default(DEFAULT_ARGO_NAMESPACE),
    url: variable.url.optional(),
    token: variable.secret.optional(),
    skipTlsVerify: variable.flag.default(false),
    uiUrl: variable.url.optional(),
  })
  .refine(({ url, token }) => !url || token, {
    ...WHEN_VALID,
    error: 'ARGO_URL needs ARGO_TOKEN: set both, or neither to reach Argo CD through Kubernetes.',
  })
  .transform(({ namespace, url, token, skipTlsVerify, uiUrl }) => ({
    namespace,
    /** Set to reach Argo CD through its REST API; otherwise through Kubernetes. */
    api: url && token ? { url, token, skipTlsVerify } : undefined,
    /** For links. */
    uiUrl: uiUrl ?? url,
  }));

const git = z.object({
  allowedUrls: variable.gitUrls.default([]),
  username: variable.text.optional(),
  password: variable.secret.optional(),
  sshKeyPath: variable.path.optional(),
  sshKeyPassphrase: variable.secret.optional(),
  knownHostsPath: variable.path.optional(),
  committer: z.object({ name: variable.text.default('slipway'), email: variable.text.default('slipway@localhost') }),
});

const rollouts = z
  .object({
    timeout: variable.parsed((text) => checkDuration('timeout', text)).optional(),
    timeoutSeconds: variable.count.default(DEFAULT_TIMEOUT / SECOND),
    acceptSuspended: variable.flag.default(false),
    registryProxy: variable.parsed((text) => text.replace(/\/+$/, '')).optional(),
  })
  .transform(({ timeout, timeoutSeconds, ...others }) => ({ timeout: timeout ?? timeoutSeconds * SECOND, ...others }));

const freeze = z.object({
  windows: variable.parsed(parseFreeze).default([]),
  timeZone: variable.timeZone.default(() => new Intl.DateTimeFormat('en-US').resolvedOptions().timeZone ?? 'UTC'),
});

const http = z
  .object({
    listen: variable.listenAddress.default({ host: '127.0.0.1', port: 8080 }),
    deployTokens: variable.secretList.optional(),
    jwtSecrets: variable.secretList.optional(),
  })
  .transform(({ listen, ...secrets }) => ({ ...listen, ...secrets }));

const notify = z.object({
  webhookUrl: variable.secret.optional(),
  webhookSecret: variable.secret.optional(),
  webhookEvents: variable.list.default([]),
  slackUrl: variable.secret.optional(),
});

const synthesis = z
  .object({
    // SLIPWAY_SYNTHESIS is only checked here. Whether this section exists at all says that it is on.
    flag: variable.flag.optional(),
    functionsDirectory: variable.path.optional(),
    concurrency: variable.count.default(10),
    cooldown: variable.parsed((text) => checkDuration('cooldown', text, 0)).default(MINUTE),
  })
  .transform(({ flag, ...settings }) => settings);

export const settingsSchema = z
  .object({
    dataDirectory,
    logLevel: variable.logLevel.default('info'),
    databaseUrl: variable.secret.optional(),
    /** For how long the ledger keeps what nothing needs. Absent for ever. */
    retention: variable.parsed(checkRetention).optional(),
    temporalUiUrl: variable.url.optional(),
    /** Where people reach the page. */
    publicUrl: variable.url.optional(),
    argo,
    git,
    rollouts,
    freeze,
    http,
    notify,
    /** Absent when the scheduler is off. */
    synthesis: synthesis.optional(),
    file: fileSchema,
  })
  .transform(({ file: { argo: otherArgos, ...file }, ...variables }) => ({
    ...variables,
    ...file,
    otherArgos,
    /** An unknown name gets the usual namespace, so that the rollout which is refused for it has an id. */
    argoNamespaces: (argo?: string): string =>
      argo
        ? (otherArgos.find(({ name }) => name === argo)?.namespace ?? DEFAULT_ARGO_NAMESPACE)
        : variables.argo.namespace,
    argoUiUrls: (argo: string): string | undefined => otherArgos.find(({ name }) => name === argo)?.uiUrl,
    argoNames: (): string[] => otherArgos.map(({ name }) => name),
    auth: (): AuthConfig => file.auth,
    /** Of two equal prefixes the first wins, so the file's entries come before the variables'. */
    repositories: [...file.repositories, ...defaultEntries(variables.git)],
  }));

export type VariableSettings = Omit<z.input<typeof settingsSchema>, 'file'>;

export type Config = z.output<typeof settingsSchema>;
