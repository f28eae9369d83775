// Runs inside the node's namespaces, with `NodeSettings` as its argument. When it exits, every container ends.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { type Daemon, startDaemon } from '../processes.js';
import { isolateFiles } from './isolation.js';
import { DEBIAN } from './prerequisites.js';
import { BRIDGE, CONTAINERD_SOCKET, NODE_NAME, type NodeSettings } from './settings.js';
import { exportPort, importPort } from './tunnel.js';

const [, , argument = ''] = process.argv;
const { dir, logs, kubeletPath, kubeconfig, machineNamespace, ports } = JSON.parse(argument) as NodeSettings;
process.stdin.on('end', () => process.exit()).resume();

const ip = (...args: string[]): unknown => execFileSync(DEBIAN.iproute2, args);
const launch = (name: string, program: string, args: string[]): Daemon =>
  startDaemon(program, args, { logFile: `${logs}/${name}.log`, env: { PATH: process.env.PATH } });

isolateFiles(machineNamespace);

ip('link', 'set', 'lo', 'up');
ip('link', 'add', BRIDGE.name, 'up', 'type', 'bridge');
ip('address', 'add', `${BRIDGE.address}/${BRIDGE.prefixLength}`, 'dev', BRIDGE.name);
for (const port of [ports.apiServer, ports.registry, ports.mirror]) await importPort(dir, port);
await exportPort(dir, ports.kubelet);

await launch('containerd', DEBIAN.containerd, [`--config=${dir}/containerd.toml`]).ready(() =>
  existsSync(CONTAINERD_SOCKET),
);
await launch('kubelet', kubeletPath, [
  `--config=${dir}/kubelet.json`,
  `--kubeconfig=${kubeconfig}`,
  `--hostname-override=${NODE_NAME}`,
  `--node-ip=${BRIDGE.address}`,
]).ready(async () => (await fetch('http://127.0.0.1:10248/healthz')).ok);
