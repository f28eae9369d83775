import { spawn } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { formatDuration } from '../domain/common/duration.js';
import { RenderError } from '../domain/synthesis/resources.js';

export const MAX_OUTPUT_MEGABYTES = 16;
const MAX_STDERR_KEPT = 64 * 1024;
const MAX_STDERR_SHOWN = 600;

/** A detached process group gets none of the worker's signals, and would run on without a timeout once the worker exits. */
const killsAtExit = new Set<() => void>();
process.on('exit', () => killsAtExit.forEach((kill) => kill()));

export interface Limits {
  timeoutMs: number;
  signal: AbortSignal;
}

interface Command {
  /** How messages name it: "The function web". */
  label: string;
  program: string;
  args: string[];
  directory: string;
  /** Beside `PATH`, which is all that it gets of the worker's environment. */
  env?: Record<string, string>;
  input?: string;
}

export interface ProcessResult {
  stdout: Buffer;
  stderr: string;
  /** Set unless it exited with 0: how it ended, and the end of its stderr. */
  failure?: string;
}

export async function inScratchDirectory<T>(work: (directory: string) => Promise<T>): Promise<T> {
  const directory = await mkdtemp(join(tmpdir(), 'slipway-render-'));
  try {
    return await work(directory);
  } finally {
    await rm(directory, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Ends a message with the end of `stderr`: on one line, without colours or the frames of a stack trace. */
function stderrSuffix(stderr: string): string {
  const text = stripVTControlCharacters(stderr)
    .replace(/^[ \t]+at .*$/gm, '')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  if (!text) return '.';
  return `: ${text.length > MAX_STDERR_SHOWN ? `…${text.slice(-MAX_STDERR_SHOWN)}` : text}`;
}

/** Runs a program with no shell, in a process group of its own that outlives neither it nor the worker. */
export function run({ label, program, args, directory, env, input }: Command, limits: Limits): Promise<ProcessResult> {
  const { timeoutMs, signal } = limits;
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd: directory, env: { PATH: process.env.PATH, ...env }, detached: true });
    const chunks: Buffer[] = [];
    let stdoutBytes = 0;
    let stderr = '';
    let killed = false;

    function killGroup(): void {
      try {
        if (child.pid && !killed) process.kill(-child.pid, 'SIGKILL');
      } catch {
        // The group is empty already.
      }
      killed = true;
      killsAtExit.delete(killGroup);
    }
    killsAtExit.add(killGroup);
    function removeListeners(): void {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    }
    function stop(error: unknown): void {
      removeListeners();
      killGroup();
      for (const stream of child.stdio) stream?.destroy();
      reject(error);
    }
    const fail = (what: string): void => stop(new RenderError(`${label} ${what}`));
    const abort = (): void => stop(signal.reason);
    const timer = setTimeout(
      () => fail(`timed out after ${formatDuration(timeoutMs)} (the Synthesizer's timeout)${stderrSuffix(stderr)}`),
      timeoutMs,
    );
    signal.addEventListener('abort', abort);

    child.on('error', ({ code }: NodeJS.ErrnoException) =>
      fail(`could not be started (${code}): check that the worker has it, as an executable, and its interpreter too.`),
    );
    child.stdout.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      stdoutBytes += chunk.length;
      if (stdoutBytes > MAX_OUTPUT_MEGABYTES * 1024 * 1024)
        fail(`printed too much: the limit on output is ${MAX_OUTPUT_MEGABYTES} MB.`);
    });
    child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr = (stderr + text).slice(-MAX_STDERR_KEPT)));
    // A program need not read its input.
    child.stdin.on('error', () => undefined).end(input);
    // Processes that the program left running would keep the pipes open.
    child.on('exit', killGroup);
    child.on('close', (code, signalName) => {
      removeListeners();
      const how = signalName ? `was killed by ${signalName}` : `exited with ${code}`;
      resolve({
        stdout: Buffer.concat(chunks),
        stderr,
        failure: code === 0 ? undefined : `${label} ${how}${stderrSuffix(stderr)}`,
      });
    });
  });
}
