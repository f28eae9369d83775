// etcd, kube-apiserver and kube-controller-manager.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { kubeClient } from './kube.js';
import { freePort } from './processes.js';
import type { Launch, RigState } from './rig.js';

/** Writes a kubeconfig for the API server of the rig in `dir`. */
export function writeKubeconfig(path: string, dir: string, { url, token }: { url: string; token: string }): string {
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'rig',
    clusters: [{ name: 'rig', cluster: { server: url, 'certificate-authority': `${dir}/certs/apiserver.crt` } }],
    users: [{ name: 'rig', user: { token } }],
    contexts: [{ name: 'rig', context: { cluster: 'rig', user: 'rig', namespace: 'argocd' } }],
  };
  writeFileSync(path, JSON.stringify(config), { mode: 0o600 });
  return path;
}

export async function startKubernetes(
  dir: string,
  launch: Launch,
  apiServerFlags: string[] = [],
): Promise<RigState['kubernetes']> {
  const [etcd, peer, port] = [
    `http://127.0.0.1:${await freePort()}`,
    `http://127.0.0.1:${await freePort()}`,
    await freePort(),
  ];
  const access = { url: `https://127.0.0.1:${port}`, token: randomUUID() };
  const kubeconfig = writeKubeconfig(`${dir}/kubeconfig`, dir, access);
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  writeFileSync(`${dir}/sa.key`, privateKey.export({ type: 'pkcs1', format: 'pem' }));
  writeFileSync(`${dir}/tokens.csv`, `${access.token},admin,admin,system:masters\n`);

  launch('etcd', 'etcd', [
    `--data-dir=${dir}/etcd`,
    `--listen-client-urls=${etcd}`,
    `--advertise-client-urls=${etcd}`,
    `--listen-peer-urls=${peer}`,
    `--initial-advertise-peer-urls=${peer}`,
    `--initial-cluster=default=${peer}`,
    '--unsafe-no-fsync',
  ]);
  const kube = kubeClient(access);
  await launch('kube-apiserver', 'kube-apiserver', [
    `--etcd-servers=${etcd}`,
    `--cert-dir=${dir}/certs`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    '--endpoint-reconciler-type=none',
    `--secure-port=${port}`,
    `--token-auth-file=${dir}/tokens.csv`,
    '--authorization-mode=RBAC',
    '--service-cluster-ip-range=10.96.0.0/16',
    `--service-account-key-file=${dir}/sa.key`,
    `--service-account-signing-key-file=${dir}/sa.key`,
    `--service-account-issuer=${access.url}`,
    '--disable-admission-plugins=ServiceAccount,TaintNodesByCondition',
    // With these, a test can have admission rewrite a pod's images without serving a webhook.
    '--feature-gates=MutatingAdmissionPolicy=true',
    '--runtime-config=admissionregistration.k8s.io/v1beta1=true',
    ...apiServerFlags,
  ]).ready(() => kube.get('/readyz'));
  launch('kube-controller-manager', 'kube-controller-manager', [
    `--kubeconfig=${kubeconfig}`,
    '--leader-elect=false',
    '--secure-port=0',
    '--controllers=deployment,replicaset,statefulset,daemonset,job,cronjob,garbagecollector,namespace',
    '--kube-api-qps=500',
    '--kube-api-burst=1000',
  ]);
  return { ...access, kubeconfig };
}
