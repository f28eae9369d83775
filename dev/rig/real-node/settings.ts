// The configuration of containerd, the pods' network and the kubelet.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { SANDBOX_REPOSITORY } from './images.js';
import { DEBIAN } from './prerequisites.js';

/** `short` caps the pause before a restart at 2 s. Kubernetes' own pauses begin at 10 s, and double. */
export type BackOff = 'short' | 'kubernetes';

/** What node-process.ts is started with. */
export interface NodeSettings {
  /** Holds the configuration files and the tunnels' sockets. */
  dir: string;
  logs: string;
  kubeletPath: string;
  kubeconfig: string;
  clientCertificate: string;
  backOff: BackOff;
  machineNamespace: string;
  ports: { apiServer: number; registry: number; mirror: number; kubelet: number };
}

/** The API server asks for logs at the node's name. */
export const NODE_NAME = 'localhost';
export const BRIDGE = { name: 'pods0', address: '10.244.0.1', prefixLength: 16 };
export const CONTAINERD_SOCKET = '/run/containerd/containerd.sock';

/** The mirror answers for these. The node has no route to any other. */
const REGISTRIES = ['registry.example.com', 'docker.io'];

const containerdConfig = (dir: string): string => `version = 2
# The first would create /opt/containerd, and the second would load a kernel module.
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${REGISTRIES[0]}/${SANDBOX_REPOSITORY}:v1"
# A profile would stay loaded in the machine's kernel.
disable_apparmor = true
# If the machine runs out of memory, no container is spared before the machine's own processes.
restrict_oom_score_adj = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "${dirname(DEBIAN['containernetworking-plugins'])}"
conf_dir = "${dir}/cni"

[plugins."io.containerd.grpc.v1.cri".registry]
config_path = "${dir}/registries"
`;

const registryHosts = (url: string): string => `server = "${url}"\n\n[host."${url}"]\n`;

const podNetwork = {
  cniVersion: '1.0.0',
  name: 'pods',
  plugins: [
    {
      type: 'bridge',
      bridge: BRIDGE.name,
      ipam: { type: 'host-local', subnet: `10.244.0.0/${BRIDGE.prefixLength}`, gateway: BRIDGE.address },
    },
  ],
};

const SHORT_BACK_OFF = {
  featureGates: { KubeletCrashLoopBackOffMax: true },
  crashLoopBackOff: { maxContainerRestartPeriod: '2s' },
};

function kubeletConfig({ dir, ports, backOff, clientCertificate }: NodeSettings): object {
  return {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    containerRuntimeEndpoint: `unix://${CONTAINERD_SOCKET}`,
    address: '127.0.0.1',
    port: ports.kubelet,
    authentication: {
      x509: { clientCAFile: clientCertificate },
      anonymous: { enabled: false },
      webhook: { enabled: false },
    },
    authorization: { mode: 'AlwaysAllow' },

    // The machine stays as it is, and its state is no reason to stop or to evict.
    volumePluginDir: `${dir}/volume-plugins`,
    makeIPTablesUtilChains: false,
    oomScoreAdj: 0,
    failSwapOn: false,
    evictionHard: { 'memory.available': '0%' },
    imageGCHighThresholdPercent: 100,

    // No DNS server runs. Without an address for one, each pod would get a warning event.
    clusterDNS: ['10.96.0.10'],
    resolvConf: '',

    // No case waits for another's pull, and a full disk is noticed in seconds.
    serializeImagePulls: false,
    registryPullQPS: 0,
    volumeStatsAggPeriod: '5s',
    ...(backOff === 'short' && SHORT_BACK_OFF),
  };
}

/** Writes containerd.toml and kubelet.json, and the files that they refer to. */
export function writeConfiguration(settings: NodeSettings): void {
  const hosts = registryHosts(`http://127.0.0.1:${settings.ports.mirror}`);
  const files = {
    'containerd.toml': containerdConfig(settings.dir),
    'kubelet.json': JSON.stringify(kubeletConfig(settings)),
    'cni/pods.conflist': JSON.stringify(podNetwork),
    ...Object.fromEntries(REGISTRIES.map((registry) => [`registries/${registry}/hosts.toml`, hosts])),
  };
  for (const [name, content] of Object.entries(files)) {
    const path = `${settings.dir}/${name}`;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
}
