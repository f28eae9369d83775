// One container under the stand-in kubelet: it is pulled, runs, exits and is restarted.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Container, V1ContainerStatus } from '@kubernetes/client-node';
import { endingOf, programOf, pullOf } from '../programs.js';
import { normal, type PodEvent, warning } from './events.js';
import { resolveImage } from './image-names.js';
import { planRun, type RunEnd } from './run-plan.js';

/** What a container needs of its pod. */
export interface ContainerHost {
  restartPolicy: string;
  /** Aborted when the pod is deleted or evicted. */
  stopped: AbortSignal;
  /** Publishes the pod's status, with each container's `status` as it is now. */
  report(): Promise<void>;
  record(event: PodEvent): Promise<void>;
  evict(message: string): Promise<void>;
}

/** A sidecar is an init container with `restartPolicy: Always`. */
export type Role = 'main' | 'init' | 'sidecar';

/** Seconds before each restart. As on a real node the first is at once, and in the end they are five minutes apart. */
const BACK_OFF = [0, 1.3, 1.3, 1.3, 1.3, 1.3];
const MAX_BACK_OFF = 300;
const STOP_MS = 200;

export class StandInContainer {
  readonly status: V1ContainerStatus;
  private runs = 0;
  private imageChange = new AbortController();
  private interrupted = this.imageChange.signal;

  constructor(
    private spec: V1Container,
    readonly role: Role,
    private readonly host: ContainerHost,
    waitingReason: string,
  ) {
    const { name, image = '' } = spec;
    const state = { waiting: { reason: waitingReason } };
    this.status = { name, image, imageID: '', state, ready: false, started: false, restartCount: 0 };
  }

  /** Resolves when the container has ended for good. `onStarted` is called whenever it has started. */
  async run(onStarted?: () => void): Promise<void> {
    for (;;) {
      this.imageChange = new AbortController();
      this.interrupted = AbortSignal.any([this.host.stopped, this.imageChange.signal]);
      try {
        await this.pull();
        return await this.runAndRestart(onStarted);
      } catch (error) {
        if (this.host.stopped.aborted || !this.imageChange.signal.aborted) throw error;
        await this.stop(`Container ${this.spec.name} definition changed, will be restarted`);
      }
    }
  }

  /** The kubelet restarts a container whose image has changed in place, as a bare Pod's does. */
  update(spec: V1Container): void {
    if (spec.image === this.spec.image) return;
    this.spec = spec;
    this.imageChange.abort();
  }

  /** Sends SIGTERM. Until the program has exited, its status stays as it was, ready or not. */
  async stop(why = `Stopping container ${this.spec.name}`): Promise<void> {
    if (!this.status.state?.running) return;
    await this.record(normal('Killing', why));
    await sleep(STOP_MS);
    if (programOf(this.status.image).ignoresSigterm) this.terminate(137, 'Error');
    else this.terminate(0, 'Completed');
  }

  private terminate(exitCode: number, reason: string): void {
    const { running } = this.status.state ?? {};
    if (!running) return;
    this.status.state = { terminated: { exitCode, reason, startedAt: running.startedAt, finishedAt: new Date() } };
    this.status.ready = this.role === 'init' && exitCode === 0;
    this.status.started = false;
  }

  private async pull(): Promise<void> {
    const { image = '' } = this.spec;
    if (endingOf(image).word === 'noconfig') {
      await this.showWaiting('CreateContainerConfigError', 'secret "settings" not found');
      await this.wait(Infinity);
    }
    const pull = pullOf(image);
    if (pull.kind === 'normal') return;

    const pulling = normal('Pulling', `Pulling image "${image}"`);
    const cause = `failed to resolve reference "${image}": not found`;
    await this.record(pulling);
    await this.record(warning('Failed', `Failed to pull image "${image}": ${cause}`));
    await this.record(warning('Failed', 'Error: ErrImagePull'));
    await this.showWaiting('ErrImagePull', cause);
    await this.wait(1);
    await this.record(normal('BackOff', `Back-off pulling image "${image}"`));
    await this.record(warning('Failed', 'Error: ImagePullBackOff'));
    await this.showWaiting('ImagePullBackOff', `Back-off pulling image "${image}": ErrImagePull: ${cause}`);
    if (pull.kind === 'not-found') return this.wait(Infinity);

    // The kubelet takes the waiting reason from its last finished attempt, so only the event shows this one.
    await this.wait(1);
    await this.record(pulling);
    await this.wait(pull.seconds);
    await this.record(normal('Pulled', `Successfully pulled image "${image}" in ${pull.seconds}s`));
  }

  private async runAndRestart(onStarted?: () => void): Promise<void> {
    for (let restarts = 0; ; restarts++) {
      await this.runOnce(restarts === 0, onStarted);
      if (!this.shouldRestart()) return;
      const pause = BACK_OFF[restarts] ?? MAX_BACK_OFF;
      if (pause > 0) {
        await this.showWaiting('CrashLoopBackOff', `back-off ${pause}s restarting failed container=${this.spec.name}`);
      }
      await this.wait(pause);
    }
  }

  private shouldRestart(): boolean {
    const { restartPolicy } = this.host;
    if (this.role === 'sidecar' || (this.role === 'main' && restartPolicy === 'Always')) return true;
    return restartPolicy !== 'Never' && this.status.state?.terminated?.exitCode !== 0;
  }

  private async runOnce(isFirst: boolean, onStarted?: () => void): Promise<void> {
    const isJob = this.role === 'init' || (this.role === 'main' && this.host.restartPolicy !== 'Always');
    const { readyAfter, end } = planRun(this.spec, { isJob, isFirst });

    this.keepLastExit();
    Object.assign(this.status, resolveImage(this.spec.image ?? ''));
    this.status.state = { running: { startedAt: new Date() } };
    this.status.restartCount = this.runs++;
    this.status.started = !this.spec.startupProbe;
    this.status.ready = readyAfter === 0 && this.role !== 'init';
    await this.host.report();
    if (this.status.started) onStarted?.();

    const endsAfter = end?.after ?? Infinity;
    let elapsed = 0;
    if (readyAfter > 0 && readyAfter < endsAfter) {
      await this.wait(readyAfter);
      elapsed = readyAfter;
      this.status.started = true;
      this.status.ready = true;
      await this.host.report();
      onStarted?.();
    } else if (readyAfter === Infinity && !end) {
      await this.record(warning('Unhealthy', 'Readiness probe failed: HTTP probe failed with statuscode: 503'));
    }
    await this.wait(endsAfter - elapsed);
    if (end) await this.finish(end);
  }

  private async finish(end: RunEnd): Promise<void> {
    if (end.kind === 'eviction') {
      return this.host.evict(`Pod ephemeral local storage usage exceeds the total limit of containers ${end.limit}. `);
    }
    if (end.kind === 'probe-kill') {
      await this.record(warning('Unhealthy', `${end.probe} probe failed: HTTP probe failed with statuscode: 503`));
      await this.stop(`Container ${this.spec.name} failed ${end.probe.toLowerCase()} probe, will be restarted`);
    } else {
      this.terminate(end.exitCode, end.reason);
    }
    return this.host.report();
  }

  private keepLastExit(): void {
    if (this.status.state?.terminated) this.status.lastState = this.status.state;
  }

  private showWaiting(reason: string, message: string): Promise<void> {
    this.keepLastExit();
    this.status.state = { waiting: { reason, message } };
    return this.host.report();
  }

  private record(event: PodEvent): Promise<void> {
    const list = this.role === 'main' ? 'containers' : 'initContainers';
    return this.host.record({ ...event, fieldPath: `spec.${list}{${this.spec.name}}` });
  }

  /** Throws when the pod stops or the image changes. */
  private async wait(seconds: number): Promise<void> {
    const signal = this.interrupted;
    signal.throwIfAborted();
    await (seconds === Infinity ? once(signal, 'abort') : sleep(seconds * 1000, undefined, { signal }));
    signal.throwIfAborted();
  }
}
