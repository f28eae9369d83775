// Which environment variable fills which setting. docs/settings.md describes each.
import type { Env } from './context.js';
import type { VariableSettings } from './schema.js';
import type { SecretListVariable, SecretVariable, Variable } from './variable-fields.js';

/** A variable that has no effect is left out, and so is not checked: it may be set for another program. */
export function readVariables(env: Env): VariableSettings {
  /** The first that is set. A later name is an alias, and an empty variable counts as unset. */
  function variable(...names: string[]): Variable | undefined {
    return names.map((name) => ({ name, text: env[name]?.trim() ?? '' })).find(({ text }) => text);
  }

  /** Each name also has a `_FILE` form, which comes first. */
  function secret(...names: string[]): SecretVariable | undefined {
    const found = variable(...names.flatMap((name) => [`${name}_FILE`, name]));
    return found && { ...found, isPath: !names.includes(found.name) };
  }

  /** Only `listName` is split at commas. Split, the one secret of `singleName` would become two weak ones. */
  function secretList(listName: string, singleName: string): SecretListVariable | undefined {
    const list = secret(listName);
    const found = list ?? secret(singleName);
    return found && { ...found, isList: found === list };
  }

  const argoUrl = variable('ARGO_URL');
  const timeout = variable('SLIPWAY_TIMEOUT');
  const freezeWindows = variable('SLIPWAY_FREEZE', 'LOCKDOWN_SCHEDULE');
  const functionsDirectory = variable('SLIPWAY_FUNCTIONS_DIR');
  const synthesisFlag = functionsDirectory ? undefined : variable('SLIPWAY_SYNTHESIS');
  const wantsSynthesis = functionsDirectory ?? (synthesisFlag && !/^(false|0)$/i.test(synthesisFlag.text));

  return {
    dataDirectory: { path: variable('SLIPWAY_DATA_DIR'), stateHome: variable('XDG_STATE_HOME') },
    logLevel: variable('SLIPWAY_LOG_LEVEL', 'LOG_LEVEL'),
    databaseUrl: secret('SLIPWAY_DATABASE_URL'),
    retention: variable('SLIPWAY_RETENTION'),
    temporalUiUrl: variable('TEMPORAL_UI_URL'),
    publicUrl: variable('SLIPWAY_PUBLIC_URL'),
    argo: {
      namespace: variable('ARGO_NAMESPACE'),
      url: argoUrl,
      token: secret('ARGO_TOKEN'),
      skipTlsVerify: argoUrl && variable('SKIP_TLS_VERIFY'),
      uiUrl: variable('ARGO_UI_URL', 'ARGO_URL_ALIAS'),
    },
    git: {
      allowedUrls: variable('SLIPWAY_GIT_URL'),
      username: variable('SLIPWAY_GIT_USERNAME'),
      password: secret('SLIPWAY_GIT_PASSWORD'),
      sshKeyPath: variable('SLIPWAY_GIT_SSH_KEY', 'SSH_KEY_PATH'),
      sshKeyPassphrase: secret('SLIPWAY_GIT_SSH_KEY_PASSPHRASE', 'SSH_KEY_PASS'),
      knownHostsPath: variable('SLIPWAY_GIT_KNOWN_HOSTS', 'SSH_KNOWN_HOSTS'),
      committer: {
        name: variable('SLIPWAY_GIT_COMMIT_NAME', 'SSH_COMMIT_USER'),
        email: variable('SLIPWAY_GIT_COMMIT_EMAIL', 'SSH_COMMIT_MAIL'),
      },
    },
    rollouts: {
      timeout,
      timeoutSeconds: timeout ? undefined : variable('DEPLOYMENT_TIMEOUT'),
      acceptSuspended: variable('SLIPWAY_ACCEPT_SUSPENDED', 'ACCEPT_SUSPENDED_APP'),
      registryProxy: variable('SLIPWAY_REGISTRY_PROXY', 'DOCKER_IMAGES_PROXY'),
    },
    freeze: { windows: freezeWindows, timeZone: freezeWindows && variable('TZ') },
    http: {
      listen: variable('SLIPWAY_LISTEN'),
      deployTokens: secretList('SLIPWAY_DEPLOY_TOKEN', 'ARGO_WATCHER_DEPLOY_TOKEN'),
      jwtSecrets: secretList('SLIPWAY_JWT_SECRET', 'JWT_SECRET'),
    },
    notify: {
      webhookUrl: secret('SLIPWAY_WEBHOOK_URL'),
      webhookSecret: secret('SLIPWAY_WEBHOOK_SECRET'),
      webhookEvents: variable('SLIPWAY_WEBHOOK_EVENTS'),
      slackUrl: secret('SLIPWAY_SLACK_URL'),
    },
    synthesis: wantsSynthesis
      ? {
          flag: synthesisFlag,
          functionsDirectory,
          concurrency: variable('SLIPWAY_SYNTHESIS_CONCURRENCY'),
          cooldown: variable('SLIPWAY_SYNTHESIS_COOLDOWN'),
        }
      : undefined,
  };
}
