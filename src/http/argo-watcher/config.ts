import { SECOND } from '../../domain/common/duration.js';
import type { HttpSettings } from '../types.js';

/**
 * The answer of `/api/v1/config`. Clients decode it into Go types: a key may be missing, but must not have another type.
 * By default the route needs no credential, so no secret belongs here.
 */
export function argoWatcherConfig({ argo, rollouts, freeze, databaseUrl, logLevel, notify }: HttpSettings): object {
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
