import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { basename } from 'node:path';
import { stoppable } from './lifetime.js';
import { until } from './wait.js';

export type Env = Record<string, string | undefined>;

/** Each live child, with the signal that ends it and its own children at once. */
const children = new Map<ChildProcess, NodeJS.Signals>();
process.on('exit', () => children.forEach((signal, child) => child.kill(signal)));

function track<Child extends ChildProcess>(child: Child, signal: NodeJS.Signals = 'SIGKILL'): Child {
  children.set(child, signal);
  return child.once('close', () => children.delete(child));
}

export interface Daemon {
  pid: number;
  /** What it has printed so far. */
  log(): string;
  /** Waits for `check`, and fails at once, with the end of the log, if the process exits first. */
  ready(check: () => unknown, seconds?: number): Promise<void>;
  /** Returns the exit code. A process that outlives `signal` by 30 s is killed. */
  kill(signal?: NodeJS.Signals): Promise<number | null>;
}

interface DaemonOptions extends Pick<SpawnOptions, 'env' | 'cwd' | 'uid' | 'gid'> {
  logFile: string;
  stopSignal?: NodeJS.Signals;
}

export function startDaemon(program: string, args: string[], options: DaemonOptions): Daemon {
  const { logFile, stopSignal = 'SIGKILL', ...spawnOptions } = options;
  const file = openSync(logFile, 'a');
  // Nothing is written to stdin: it closes when this process dies, which a child may watch for.
  const child = track(spawn(program, args, { stdio: ['pipe', file, file], ...spawnOptions }), stopSignal);
  closeSync(file);
  let hasExited = false;
  const exited = once(child, 'close')
    .catch((error: Error) => console.error(error.message))
    .finally(() => (hasExited = true));

  const name = basename(logFile, '.log');
  const daemon: Daemon = {
    pid: child.pid ?? NaN,
    log: () => readFileSync(logFile, 'utf8'),
    async ready(check, seconds = 120) {
      await until(`${name} (see ${logFile})`, async () => hasExited || (await check()), seconds);
      if (hasExited) throw new Error(`${name} exited. The end of ${logFile}:\n${daemon.log().slice(-2000)}`);
    },
    async kill(signal = stopSignal) {
      child.kill(signal);
      const timer = setTimeout(() => child.kill('SIGKILL'), 30_000);
      await exited;
      clearTimeout(timer);
      return child.exitCode;
    },
  };
  stoppable(() => daemon.kill());
  return daemon;
}

export interface Ran {
  code: number | null;
  stdout: string;
  stderr: string;
  seconds: number;
}

export interface RunOptions extends Pick<SpawnOptions, 'cwd' | 'uid' | 'gid'> {
  /** The whole environment, apart from PATH. */
  env?: Env;
  input?: string;
  seconds?: number;
}

/** Runs a program to its end, whatever its exit code. The promise has the `child`, for signals. */
export function run(program: string, args: string[], options: RunOptions = {}): Promise<Ran> & { child: ChildProcess } {
  const { env, input, seconds = 200, ...rest } = options;
  const started = performance.now();
  const child = track(
    spawn(program, args, {
      ...rest,
      env: { PATH: process.env.PATH, ...env },
      timeout: seconds * 1000,
      killSignal: 'SIGKILL',
    }),
  );
  child.stdin.on('error', () => {}).end(input);
  const printed = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (chunk: string) => (printed[stream] += chunk));
  }
  const ran = once(child, 'close').then(() => ({
    ...printed,
    code: child.exitCode,
    seconds: (performance.now() - started) / 1000,
  }));
  return Object.assign(ran, { child });
}

/** Runs a program that must succeed, and returns what it printed. */
export async function output(program: string, args: string[], options?: RunOptions): Promise<string> {
  const { code, stdout, stderr } = await run(program, args, options);
  if (code !== 0) throw new Error(`${basename(program)} ${args[0] ?? ''} exited with ${code}:\n${stderr}${stdout}`);
  return stdout;
}

/** Below the range that the kernel hands out, from which another program could get the port before its server listens. */
const PORTS = { from: 12_000, to: 30_000 };
const usedPorts = new Set<number>();

/** A loopback port that is free now, and that this process has not handed out before. */
export async function freePort(): Promise<number> {
  const port = randomInt(PORTS.from, PORTS.to);
  if (usedPorts.has(port)) return freePort();
  usedPorts.add(port);
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return freePort();
    throw error;
  }
  await once(server.close(), 'close');
  return port;
}
