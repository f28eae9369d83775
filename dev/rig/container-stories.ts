// What a container goes through under the stand-in kubelet. The last `-word` of its image tag picks the story.
import { setTimeout as sleep } from 'node:timers/promises';

export interface ContainerState {
  running?: { startedAt: string };
  waiting?: { reason: string; message?: string };
  terminated?: { exitCode: number; reason: string; startedAt: string; finishedAt: string };
}

export interface Step {
  ready: boolean;
  state: ContainerState;
  restartCount?: number;
  lastState?: ContainerState;
}

export interface Setting {
  /** A Job's container ends and stays ended; an init container ends, and is restarted if it failed. */
  role: 'service' | 'job' | 'init';
  event(reason: string, message: string, type?: string): Promise<unknown>;
}

export const now = (): string => new Date().toISOString().replace(/\.\d+Z$/, 'Z');
export const waiting = (reason: string, message?: string): Step => ({
  ready: false,
  state: { waiting: { reason, message } },
});
const running = (ready: boolean): Step => ({ ready, state: { running: { startedAt: now() } } });

export async function* story(image: string, { role, event }: Setting): AsyncGenerator<Step> {
  const [, kind, seconds] = /-(crash|oom|nopull|noconfig|probe|unready|slow|flap|hiccup)(\d*)$/.exec(image) ?? [];
  const startedAt = now();
  const exited = (exitCode: number, reason: string): ContainerState => ({
    terminated: { exitCode, reason, startedAt, finishedAt: now() },
  });
  const backingOff = (restartCount: number, lastState: ContainerState): Step => ({
    ...waiting('CrashLoopBackOff', 'back-off 10s restarting failed container'),
    restartCount,
    lastState,
  });

  if (kind === 'noconfig') return yield waiting('CreateContainerConfigError', 'secret "settings" not found');
  if (kind === 'nopull') {
    await event('Failed', `Failed to pull image "${image}": not found`);
    yield waiting('ErrImagePull', `failed to resolve reference "${image}": not found`);
    await sleep(1000);
    return yield waiting('ImagePullBackOff', `Back-off pulling image "${image}"`);
  }

  yield running(false);
  await sleep(kind === 'slow' ? Number(seconds || 8) * 1000 : 200);
  const isSound = kind === undefined || kind === 'slow';
  if (role === 'job')
    return yield { ready: false, state: kind === 'crash' ? exited(1, 'Error') : exited(0, 'Completed') };
  if (isSound) return yield role === 'init' ? { ready: true, state: exited(0, 'Completed') } : running(true);
  if (kind === 'unready') {
    await event('Unhealthy', 'Readiness probe failed: HTTP probe failed with statuscode: 503');
    return;
  }
  if (kind === 'hiccup') {
    yield backingOff(1, exited(1, 'Error'));
    await sleep(2000);
    return yield { ...running(true), restartCount: 1, lastState: exited(1, 'Error') };
  }
  if (kind === 'flap') {
    yield running(true);
    await sleep(Number(seconds || 4) * 1000);
  }
  if (kind === 'probe') {
    await event('Unhealthy', 'Liveness probe failed: HTTP probe failed with statuscode: 500');
    await event('Killing', 'Container app failed liveness probe, will be restarted', 'Normal');
  }
  for (let restarts = 1; restarts <= 6; restarts++) {
    yield backingOff(
      restarts,
      exited(kind === 'oom' || kind === 'probe' ? 137 : 1, kind === 'oom' ? 'OOMKilled' : 'Error'),
    );
    await sleep(1500);
  }
}
