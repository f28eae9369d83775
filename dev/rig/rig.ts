// The rig: a whole GitOps installation on loopback, with no container runtime.
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { GitHost } from './git-server.js';
import { type Kube, kubeClient } from './kube.js';
import { scratchDir } from './lifetime.js';
import { type Daemon, type Env, startDaemon } from './processes.js';
import { RIG_TOOLS, type Tool, tool } from './tools.js';

/** What rig.json holds. */
export interface RigState {
  dir: string;
  /** The process that serves git and plays the kubelet. */
  pid: number;
  /** By name: temporal, etcd, kube-apiserver, argocd-server, argocd-application-controller, … */
  pids: Record<string, number>;
  git: GitHost;
  kubernetes: { url: string; token: string; kubeconfig: string };
  argo: { url: string; token: string; metricsUrl: string };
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
export async function startRig(): Promise<Rig & { stop(): Promise<unknown> }> {
  // Here, where an install can be seen and is under no time limit.
  RIG_TOOLS.forEach(tool);
  const dir = scratchDir('rig');
  mkdirSync(`${dir}/logs`);
  const main = fileURLToPath(new URL('rig-process.ts', import.meta.url));
  const daemon = startDaemon(process.execPath, ['--import', 'tsx', main, dir], {
    logFile: `${dir}/logs/rig.log`,
    stopSignal: 'SIGTERM',
    cwd: dirname(main),
    env: process.env,
  });
  await daemon.ready(() => existsSync(`${dir}/rig.json`), 240);
  return { ...attachToRig(`${dir}/rig.json`), stop: () => daemon.kill() };
}
