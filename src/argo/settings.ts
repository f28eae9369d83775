// How to reach an Argo CD.
import type { Secret } from '../domain/common/secret.js';

export interface ApiSettings {
  url: string;
  token: Secret;
  skipTlsVerify: boolean;
  /** The certificate authorities to trust in place of the system's, as PEM. */
  ca?: () => Promise<string>;
}

/** One entry of the configuration file's `argo` section. */
export interface NamedArgoSettings {
  name: string;
  namespace: string;
  /** For links. */
  uiUrl?: string;
  access: ({ kind: 'api' } & ApiSettings) | { kind: 'kubernetes'; kubeconfig: string; context?: string };
}

/** What a message calls the token of this Argo CD, so that the reader finds the setting. */
export function tokenSetting(argo: string | undefined): string {
  return argo ? `the token of the Argo CD ${argo}` : 'ARGO_TOKEN';
}
