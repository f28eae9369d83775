// Turns a kubeconfig's user into the headers and certificates of a request, with kubectl's precedence.
import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { isDeepStrictEqual } from 'node:util';
import { KubeConfig } from '@kubernetes/client-node';
import { messageOf } from '../domain/common/errors.js';
import type { Credentials } from '../net/http-client.js';
import type { Env } from '../net/proxy.js';
import { ExecPlugin } from './exec-plugin.js';
import { type KubeContext, loadKubeContext } from './kubeconfig.js';

type CredentialSource = () => Promise<Credentials>;

export function credentialsOf(context: KubeContext, env: Env): CredentialSource {
  const fromLibrary = libraryCredentials(context);
  const fromTokenFileOrPlugin = tokenFileOrPluginCredentials(context, env);
  return async () => {
    const [base, own] = await Promise.all([fromLibrary(), fromTokenFileOrPlugin?.()]);
    return { headers: { ...base.headers, ...own?.headers }, tls: { ...base.tls, ...own?.tls }, discard: own?.discard };
  };
}

export interface KubeconfigFile {
  path: string;
  context?: string;
  /** Called when the file has come to name another server or proxy, which needs a new client. */
  onServerChange?: () => void;
}

/** Reads the kubeconfig for each request. While it is missing or invalid, as in a rotation, the last credentials stand in. */
export function rotatingCredentials(first: KubeContext, file: KubeconfigFile, env: Env): CredentialSource {
  const routeOf = ({ cluster }: KubeContext): unknown[] => [cluster.server, cluster.proxyUrl];
  let lastText: string | undefined;
  let context = first;
  let namesAnotherServer = false;
  let credentials = credentialsOf(first, env);

  function reload(): void {
    let latest: KubeContext;
    try {
      latest = loadKubeContext(env, file.path, file.context);
    } catch {
      return;
    }
    namesAnotherServer = !isDeepStrictEqual(routeOf(latest), routeOf(first));
    if (namesAnotherServer) return file.onServerChange?.();
    if (isDeepStrictEqual(latest, context)) return;
    context = latest;
    credentials = credentialsOf(latest, env);
  }

  return async () => {
    const text = await readFile(file.path, 'utf8').catch(() => lastText);
    if (text !== lastText) reload();
    lastText = text;
    // Even the last credentials may now be the other server's, since they read a tokenFile or run a plugin.
    if (namesAnotherServer) throw new Error(`The kubeconfig ${file.path} now names another server or proxy.`);
    return credentials();
  };
}

/** `tokenFile` wins over `token`, and either one over `exec`. */
function tokenFileOrPluginCredentials({ cluster, user }: KubeContext, env: Env): CredentialSource | undefined {
  if (user.tokenFile) return tokenFileCredentials(user.tokenFile, user.token);
  if (user.token || !user.exec) return undefined;
  const plugin = new ExecPlugin(user.exec, cluster, env);
  return () => plugin.credentials();
}

/** Reads the file for each request. While it is missing or empty, as in a rotation, the last token stands in. */
function tokenFileCredentials(path: string, inlineToken: string | undefined): CredentialSource {
  let token = inlineToken;
  return async () => {
    try {
      token = (await readFile(path, 'utf8')).trim() || token;
    } catch (error) {
      if (!token) throw new Error(`The kubeconfig's tokenFile cannot be read: ${messageOf(error)}.`, { cause: error });
    }
    if (!token) throw new Error(`The kubeconfig's tokenFile ${path} is empty.`);
    return { headers: { authorization: `Bearer ${token}` } };
  };
}

/** Certificates, tokens, passwords, impersonation, auth providers and a pod's service account. */
function libraryCredentials({ cluster, user }: KubeContext): CredentialSource {
  const config = new KubeConfig();
  // The library takes plain HTTP, such as `kubectl proxy` serves, only with skipTLSVerify.
  const skipTLSVerify = cluster.skipTLSVerify || cluster.server.startsWith('http:');
  config.loadFromClusterAndUser({ ...cluster, skipTLSVerify, proxyUrl: undefined }, { ...user, exec: undefined });
  return async () => {
    const options: RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    const { auth, ca, cert, key, servername, rejectUnauthorized } = options;
    const basicAuth = auth ? { Authorization: `Basic ${Buffer.from(auth).toString('base64')}` } : {};
    return {
      headers: { ...basicAuth, ...options.headers } as Record<string, string>,
      tls: { ca, cert, key, servername, ...(rejectUnauthorized === false && { rejectUnauthorized }) },
    };
  };
}
