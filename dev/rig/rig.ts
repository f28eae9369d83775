// The rig: a whole GitOps installation on loopback, with a stand-in kubelet or a real node.
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { GitHost } from './git-server.js';
import { type Kube, kubeClient } from './kube.js';
import { scratchDir } from './lifetime.js';
import { type Daemon, type Env, startDaemon } from './processes.js';
import { checkPrerequisites } from './real-node/prerequisites.js';
import type { BackOff } from './real-node/settings.js';
import { REAL_NODE_TOOLS, RIG_TOOLS, type Tool, tool } from './tools.js';

export type RigNode = { kind: 'stand-in' } | { kind: 'real'; backOff: BackOff };

export const STAND_IN: RigNode = { kind: 'stand-in' };
export const REAL_NODE: RigNode = { kind: 'real', backOff: 'short' };

/** What rig.json holds. */
export interface RigState {
  dir: string;
  node: RigNode;
  /** The process that serves git and runs the stand-in kubelet. */
  pid: number;
  /** By name: temporal, etcd, kube-apiserver, argocd-server, argocd-application-controller, … */
  pids: Record<string, number>;
  git: GitHost;
  kubernetes: { url: string; token: string; kubeconfig: string };
  argo: { url: string; token: string };
  temporal: { address: string; uiUrl: string };
}

export interface Rig extends RigState {
  kube: Kube;
}

export type Launch = (name: string, program: Tool, args: string[], env?: Env) => Daemon;

export function attachToRig(stateFile: string): Rig {
  const state = JSON.parse(readFileSync(stateFile, 'utf8')) as RigState;
  return { ...state, kube: kubeClient(state.kubernetes) };
}

/** Starts a rig in a process of its own, so that a busy caller never delays git or the kubelet. */
export async function startRig(node = STAND_IN): Promise<Rig & { stop(): Promise<unknown> }> {
  // Tools are installed by this process, where the install can be seen and has no time limit.
  if (node.kind === 'real') {
    // The check comes before the install too, so that nobody downloads 2 GB in vain.
    checkPrerequisites([tmpdir()]);
    checkPrerequisites(REAL_NODE_TOOLS.map(tool));
  }
  RIG_TOOLS.forEach(tool);
  const dir = scratchDir('rig');
  mkdirSync(`${dir}/logs`);
  const main = fileURLToPath(new URL('rig-process.ts', import.meta.url));
  const daemon = startDaemon(process.execPath, ['--import', 'tsx', main, dir, JSON.stringify(node)], {
    logFile: `${dir}/logs/rig.log`,
    stopSignal: 'SIGTERM',
    cwd: dirname(main),
    env: process.env,
  });
  await daemon.ready(() => existsSync(`${dir}/rig.json`), 240);
  return { ...attachToRig(`${dir}/rig.json`), stop: () => daemon.kill() };
}
