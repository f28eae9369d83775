import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { messageOf, UsageError } from '../domain/common/errors.js';

type Env = Record<string, string | undefined>;

/** Looks where kubectl looks, but never falls back to localhost:8080. */
export function loadKubeconfig(env: Env): KubeConfig {
  const named = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const candidates = named.length ? named : [join(env.HOME ?? homedir(), '.kube', 'config')];
  const files = candidates.filter((file) => existsSync(file));
  if (files.length) return merged(files);
  if (named.length) throw new UsageError(`KUBECONFIG names ${named.join(', ')}, which does not exist.`);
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

/** The first file that sets something wins, as with kubectl. The library lets the last one pick the cluster. */
function merged(files: string[]): KubeConfig {
  const parts = files.map(read);
  const config = new KubeConfig();
  config.loadFromOptions({
    // The library takes plain HTTP, such as `kubectl proxy` serves, only with skipTLSVerify.
    clusters: parts
      .flatMap(({ clusters }) => clusters)
      .map((cluster) => (cluster.server.startsWith('http:') ? { ...cluster, skipTLSVerify: true } : cluster)),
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
    return config;
  } catch (error) {
    // The later lines of a YAML error quote the file, credentials included.
    throw new UsageError(`The kubeconfig ${file} cannot be read: ${messageOf(error).split('\n')[0]}`);
  }
}
