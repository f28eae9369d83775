import { setTimeout as sleep } from 'node:timers/promises';
import { setGitLatency } from '../rig/git-server.js';
import type { Postgres } from '../rig/postgres.js';
import type { Rig } from '../rig/rig.js';
import type { World } from '../rig/world.js';
import type { Fault } from './plan.js';

export interface Installation {
  rig: Rig;
  postgres: Postgres;
  workers: [World, World];
}

/** Every git request takes this long outside a fault, so that a kill or an outside push can fall within slipway's push. */
export const GIT_LATENCY_MS = 100;

/** Resolves once the fault is over and everything runs again. */
export async function inject({ rig, postgres, workers }: Installation, fault: Fault): Promise<unknown> {
  const waitOutFault = (): Promise<void> => sleep(fault.seconds * 1000);

  async function stall(...pids: (number | undefined)[]): Promise<void> {
    const signal = (name: NodeJS.Signals): void => pids.forEach((pid) => process.kill(pid ?? NaN, name));
    signal('SIGSTOP');
    await waitOutFault();
    signal('SIGCONT');
  }

  async function restart(world: World, signal: NodeJS.Signals): Promise<void> {
    const code = await world.killWorker(signal);
    if (signal === 'SIGTERM' && code !== 0) throw new Error(`A worker exited with ${code} on SIGTERM.`);
    await waitOutFault();
    await world.startWorker();
  }

  switch (fault.kind) {
    case 'kill-worker':
      return restart(workers[fault.worker], 'SIGKILL');
    case 'kill-both-workers':
      return Promise.all(workers.map((world) => restart(world, 'SIGKILL')));
    case 'terminate-worker':
      return restart(workers[fault.worker], 'SIGTERM');
    case 'freeze-worker':
      return stall(workers[fault.worker].worker?.pid);
    case 'stall-temporal':
      return stall(rig.pids.temporal);
    case 'stall-api-server':
      return stall(rig.pids['kube-apiserver']);
    case 'stall-argo':
      return stall(rig.pids['argocd-application-controller'], rig.pids['argocd-server']);
    case 'stall-git':
      setGitLatency(rig, fault.seconds * 1000);
      await waitOutFault();
      return setGitLatency(rig, GIT_LATENCY_MS);
    case 'restart-postgres':
      await postgres.stop();
      await waitOutFault();
      return postgres.restart();
  }
}
