// The rest of argo-watcher's API: its config, its version and its one lock.
import type { FastifyInstance } from 'fastify';
import { authenticate, demandAccess } from '../auth/access.js';
import { SECOND } from '../domain/common/duration.js';
import { describeLock } from '../domain/rollout/locks.js';
import type { HttpSettings, Services } from './types.js';

/** Clients decode this into Go types: a key may be missing, but must not have another type. It is open, so no secret. */
function watcherConfig({ argo, rollouts, freeze, databaseUrl, logLevel, notify }: HttpSettings): object {
  const address = argo.api?.url ?? argo.uiUrl;
  const url = address === undefined ? undefined : new URL(address);
  return {
    argo_cd_url: {
      Scheme: url?.protocol.replace(':', '') ?? '',
      Host: url?.host ?? '',
      Path: url?.pathname.replace(/\/$/, '') ?? '',
    },
    // Clients leave `Path` out of their link, but take the alias whole.
    argo_cd_url_alias: argo.uiUrl === url?.origin ? undefined : argo.uiUrl,
    registry_proxy_url: rollouts.registryProxy,
    lockdown_schedule: freeze.windows.map(({ text }) => text).join(', ') || undefined,
    state_type: databaseUrl ? 'postgres' : 'sqlite',
    log_level: logLevel,
    deployment_timeout: Math.round(rollouts.timeout / SECOND),
    accept_suspended_app: rollouts.acceptSuspended,
    argo_refresh_app: true,
    skip_tls_verify: argo.api?.skipTlsVerify ?? false,
    devEnvironment: false,
    oidc: { enabled: false },
    keycloak: { enabled: false },
    webhook: { enabled: notify.webhookUrl !== undefined },
    mattermost: { enabled: false },
  };
}

export function serveWatcherApi(server: FastifyInstance, { settings, desk }: Services): void {
  const JSON_TYPE = 'application/json; charset=utf-8';
  server.get('/api/v1/config', () => watcherConfig(settings));
  server.get('/api/v1/version', (_request, reply) => reply.type(JSON_TYPE).send(JSON.stringify(settings.version)));

  server.get('/api/v1/deploy-lock', async () => (await desk.locks()).some(({ app }) => !app));

  server.post('/api/v1/deploy-lock', async ({ headers }, reply) => {
    const caller = await authenticate(headers, settings);
    demandAccess(caller);
    await desk.lock({ reason: 'the deploy lock was set', author: caller.subject });
    return reply.type(JSON_TYPE).send('"deploy lock is set"');
  });

  server.delete('/api/v1/deploy-lock', async ({ headers }, reply) => {
    demandAccess(await authenticate(headers, settings));
    const freeze = (await desk.unlock()).remaining.find(({ app }) => !app);
    if (!freeze) return reply.type(JSON_TYPE).send('"deploy lock is released"');
    const error = `${describeLock(freeze)}. A freeze cannot be lifted: pass it with "slipway deploy --break-glass".`;
    return reply.code(409).send({ status: 'rejected', code: 'locked', error });
  });
}
