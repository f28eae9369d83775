// Finds the cluster to connect to, and the user to connect as.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve, sep } from 'node:path';
import { type Cluster, KubeConfig, loadYaml, type User } from '@kubernetes/client-node';
import { messageOf, quoted, UsageError } from '../domain/common/errors.js';
import type { Env } from '../net/proxy.js';
import type { ExecConfig } from './exec-plugin.js';

export interface KubeUser extends User {
  /** An absolute path. */
  tokenFile?: string;
  exec?: ExecConfig;
}

/** The cluster and user of one context. */
export interface KubeContext {
  cluster: Cluster;
  user: KubeUser;
}

/** Reads `path` alone if it is given. Otherwise it looks where kubectl looks, but never falls back to localhost:8080. */
export function loadKubeContext(env: Env, path?: string, context?: string): KubeContext {
  const config = path === undefined ? findKubeconfig(env) : merge([read(path)]);
  if (context !== undefined) selectContext(config, context);
  const cluster = config.getCurrentCluster();
  if (!cluster || !URL.canParse(cluster.server))
    throw new UsageError('The kubeconfig selects no cluster with a server URL: run "kubectl config use-context NAME".');
  return { cluster, user: config.getCurrentUser() ?? { name: 'anonymous' } };
}

function selectContext(config: KubeConfig, context: string): void {
  const known = config.getContexts().map(({ name }) => name);
  if (!known.includes(context))
    throw new UsageError(`The kubeconfig has no context ${quoted(context)}: it has ${known.join(', ') || 'none'}.`);
  config.setCurrentContext(context);
}

function findKubeconfig(env: Env): KubeConfig {
  const listed = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const candidates = listed.length ? listed : [join(env.HOME ?? homedir(), '.kube', 'config')];
  const files = candidates.filter((file) => existsSync(file));
  if (files.length) return merge(files.map(read));
  if (listed.length) throw new UsageError(`KUBECONFIG names ${listed.join(', ')}, which does not exist.`);
  if (!env.KUBERNETES_SERVICE_HOST) {
    throw new UsageError(
      'There is no Kubernetes cluster to connect to: set KUBECONFIG, or run the worker in the cluster. ' +
        'To reach Argo CD through its REST API instead, set ARGO_URL and ARGO_TOKEN.',
    );
  }
  const config = new KubeConfig();
  config.loadFromCluster();
  return config;
}

/** The first file that sets something wins, as with kubectl. The library's own merge lets the last pick the context. */
function merge(parts: KubeConfig[]): KubeConfig {
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: parts.flatMap(({ clusters }) => clusters),
    users: parts.flatMap(({ users }) => users),
    contexts: parts.flatMap(({ contexts }) => contexts),
    currentContext: parts.find(({ currentContext }) => currentContext)?.currentContext ?? '',
  });
  return config;
}

function read(file: string): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromFile(file);
    const tokenFiles = tokenFilesIn(file);
    config.users = config.users.map((user, index) =>
      withPaths({ ...user, tokenFile: tokenFiles[index] }, dirname(file)),
    );
    return config;
  } catch (error) {
    // The later lines of a YAML error quote the file, credentials included.
    throw new UsageError(`The kubeconfig ${file} cannot be read: ${messageOf(error).split('\n')[0]}`);
  }
}

/** Each user's `tokenFile`, a key that the library drops. */
function tokenFilesIn(file: string): (string | undefined)[] {
  const { users } = loadYaml<{ users?: { user?: { tokenFile?: string } }[] }>(readFileSync(file, 'utf8'));
  return users?.map(({ user }) => user?.tokenFile) ?? [];
}

/** As with kubectl, a relative path starts at the kubeconfig's folder, and a bare command is looked up in PATH. */
function withPaths(user: KubeUser, directory: string): KubeUser {
  const { tokenFile, exec } = user;
  return {
    ...user,
    tokenFile: tokenFile ? resolve(directory, tokenFile) : undefined,
    exec: exec?.command?.includes(sep) ? { ...exec, command: resolve(directory, exec.command) } : exec,
  };
}
