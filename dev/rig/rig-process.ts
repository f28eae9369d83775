// Runs a rig, given its folder and its `RigNode` as arguments. It writes rig.json there, and ends when its parent does.
import { renameSync, writeFileSync } from 'node:fs';
import { startArgo } from './argo.js';
import { startGitServer } from './git-server.js';
import { kubeClient } from './kube.js';
import { startKubernetes } from './kubernetes.js';
import { exitOnSignals, stopAll } from './lifetime.js';
import { startDaemon } from './processes.js';
import { createKubeletClient } from './real-node/certificate.js';
import { startRealNode } from './real-node/node.js';
import type { Launch, RigNode, RigState } from './rig.js';
import { startStandInKubelet } from './stand-in/kubelet.js';
import { startTemporal } from './temporal.js';
import { pathWithTools, tool } from './tools.js';

const [, , dir = '.', nodeArgument = ''] = process.argv;
const node = JSON.parse(nodeArgument) as RigNode;
exitOnSignals('SIGTERM', 'SIGINT', 'SIGHUP');
process.stdin.on('end', () => process.kill(process.pid, 'SIGHUP')).resume();

const pids: Record<string, number> = {};
const launch: Launch = (name, program, args, env) => {
  const logFile = `${dir}/logs/${name}.log`;
  const daemon = startDaemon(tool(program), args, { logFile, env: { PATH: pathWithTools(), HOME: dir, ...env } });
  pids[name] = daemon.pid;
  return daemon;
};

async function start(): Promise<RigState> {
  const [{ git }, kubernetes, { address, uiUrl, pid }] = await Promise.all([
    startGitServer(`${dir}/git`),
    startKubernetes(dir, launch, node.kind === 'real' ? createKubeletClient(dir) : []),
    startTemporal(`${dir}/logs/temporal.log`),
  ]);
  const [argo] = await Promise.all([
    startArgo({ dir, git, kubernetes }, launch),
    node.kind === 'real'
      ? startRealNode({ dir, kubernetes }, launch, node.backOff)
      : startStandInKubelet(kubeClient(kubernetes)),
  ]);
  return {
    dir,
    node,
    pid: process.pid,
    pids: { ...pids, temporal: pid },
    git,
    kubernetes,
    argo,
    temporal: { address, uiUrl },
  };
}

try {
  writeFileSync(`${dir}/rig.json.new`, JSON.stringify(await start(), null, 2));
  renameSync(`${dir}/rig.json.new`, `${dir}/rig.json`);
} catch (error) {
  console.error(error);
  // Exiting ends the servers, but would leave the real node's cgroups.
  await stopAll();
  process.exit(1);
}
