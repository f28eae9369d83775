// The real node. The kubelet and containerd run in namespaces and cgroups of their own; the registry and the scheduler
// are ordinary processes of the rig.
import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { V1Node } from '@kubernetes/client-node';
import { kubeClient } from '../kube.js';
import { freePort, startDaemon } from '../processes.js';
import type { Launch, RigState } from '../rig.js';
import { tool } from '../tools.js';
import { kubeletClientCertificate } from './certificate.js';
import { createCgroups } from './cgroups.js';
import { isolated, mountNamespace } from './isolation.js';
import { startRegistry } from './registry.js';
import { type BackOff, NODE_NAME, type NodeSettings, writeConfiguration } from './settings.js';
import { exportPort, importPort } from './tunnel.js';

const MAIN = fileURLToPath(new URL('node-process.ts', import.meta.url));

export async function startRealNode(
  { dir: rigDir, kubernetes }: Pick<RigState, 'dir' | 'kubernetes'>,
  launch: Launch,
  backOff: BackOff,
): Promise<void> {
  const { kubeconfig } = kubernetes;
  const [dir, logs] = [`${rigDir}/node`, `${rigDir}/logs`];
  mkdirSync(dir);
  launch('kube-scheduler', 'kube-scheduler', [`--kubeconfig=${kubeconfig}`, '--leader-elect=false', '--secure-port=0']);

  const ports = {
    ...(await startRegistry(dir, logs)),
    apiServer: Number(new URL(kubernetes.url).port),
    kubelet: await freePort(),
  };
  for (const port of [ports.apiServer, ports.registry, ports.mirror]) await exportPort(dir, port);
  await importPort(dir, ports.kubelet);

  const settings: NodeSettings = {
    dir,
    logs,
    ports,
    kubeconfig,
    backOff,
    clientCertificate: kubeletClientCertificate(rigDir),
    kubeletPath: tool('kubelet'),
    machineNamespace: mountNamespace(),
  };
  writeConfiguration(settings);
  const command = [process.execPath, '--import', 'tsx', MAIN, JSON.stringify(settings)];
  const daemon = startDaemon('sh', isolated(createCgroups(), command), {
    logFile: `${logs}/node.log`,
    cwd: dirname(MAIN),
    env: { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' },
  });

  const kube = kubeClient(kubernetes);
  await daemon.ready(async () => {
    const { status } = await kube.get<V1Node>(`/api/v1/nodes/${NODE_NAME}`);
    return status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
  });
}
