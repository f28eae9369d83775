// One thread, started when it is needed, that runs tasks in turn within limits of memory and time.
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { formatDuration, SECOND } from '../domain/common/duration.js';
import { Refusal } from '../domain/common/errors.js';
import type { Host } from './host.js';
import { decode, encode, type FromThread, type Outcome, threw } from './messages.js';

export interface TaskThreadLimits {
  megabytes: number;
  /** How long a task may compute. Its waits for git and for renders have limits of their own. */
  busyMs: number;
  /** How long the thread is kept for another task. */
  idleMs: number;
}

export interface Task {
  moduleUrl: string;
  /** Of the exported function. */
  name: string;
}

function startThread(megabytes: number): Worker {
  const options = { resourceLimits: { maxOldGenerationSizeMb: megabytes }, execArgv: [] };
  if (!import.meta.url.endsWith('.ts')) return new Worker(new URL('./entry.js', import.meta.url), options);
  // Run from source: a thread does not inherit the main thread's TypeScript loader.
  const entry = JSON.stringify(new URL('./entry.ts', import.meta.url));
  const program = `import('tsx/esm/api').then((tsx) => (tsx.register(), import(${entry})))`;
  return new Worker(program, { ...options, eval: true });
}

const pastLimit = (limit: string): Outcome =>
  threw(
    new Refusal(
      'cannot-write',
      `The app's YAML takes more than ${limit} to process: split or simplify its largest file.`,
    ),
  );

export class TaskThread {
  private readonly oneAtATime = pLimit(1);
  private thread?: Worker;
  private idleTimer?: NodeJS.Timeout;

  constructor(private readonly limits: TaskThreadLimits) {}

  run(task: Task, host: Host): Promise<Outcome> {
    return this.oneAtATime(async () => {
      clearTimeout(this.idleTimer);
      try {
        return await this.runOn((this.thread ??= this.start()), task, host);
      } finally {
        this.idleTimer = setTimeout(() => this.stop(), this.limits.idleMs).unref();
      }
    });
  }

  private start(): Worker {
    const thread = startThread(this.limits.megabytes);
    // Work that a task left behind may fail while the thread is idle.
    return thread.on('error', () => this.thread === thread && this.stop());
  }

  private stop(): void {
    void this.thread?.terminate();
    this.thread = undefined;
  }

  private async runOn(thread: Worker, task: Task, host: Host): Promise<Outcome> {
    const { megabytes, busyMs } = this.limits;
    const busySoFar = (): number => thread.performance.eventLoopUtilization().active;
    const busyBefore = busySoFar();
    let cleanUp: (() => void) | undefined;

    return new Promise<Outcome>((resolve, reject) => {
      const onMessage = (bytes: Uint8Array): void => {
        const message = decode<FromThread>(bytes);
        if (message.kind === 'end') return resolve(message.outcome);
        host
          .answer(message)
          .then((outcome) => thread.postMessage(encode({ kind: 'reply', id: message.id, outcome })))
          .catch(abandon);
      };
      const abandon = (error: unknown): void => {
        if (this.thread === thread) this.stop();
        reject(error);
      };
      const onError = (error: NodeJS.ErrnoException): void =>
        error.code === 'ERR_WORKER_OUT_OF_MEMORY' ? resolve(pastLimit(`${megabytes} MB of memory`)) : reject(error);
      const onExit = (): void => abandon(new Error('The thread ended before its task did.'));
      const watch = setInterval(
        () => {
          if (busySoFar() - busyBefore <= busyMs) return;
          this.stop();
          resolve(pastLimit(formatDuration(busyMs)));
        },
        Math.min(SECOND, busyMs),
      );
      cleanUp = () => {
        clearInterval(watch);
        thread.off('message', onMessage).off('error', onError).off('exit', onExit).unref();
      };
      thread.on('message', onMessage).on('error', onError).on('exit', onExit);
      thread.postMessage(encode({ kind: 'start', ...task, args: host.args }));
    }).finally(() => cleanUp?.());
  }
}
