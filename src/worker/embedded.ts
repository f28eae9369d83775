import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import type { TemporalSettings } from '../client/temporal-connection.js';
import { UsageError } from '../domain/common/errors.js';

export interface EmbeddedTemporal {
  uiUrl: string;
  /** Rejects if the server ends without being asked to. */
  running: Promise<void>;
  stop(): Promise<void>;
}

/** Starts a Temporal dev server at the clients' address, with its UI 1000 ports above and its data in `directory`. */
export async function startEmbeddedTemporal(
  { connection, namespace }: TemporalSettings,
  directory: string,
): Promise<EmbeddedTemporal> {
  const [, host = '', port = '7233'] = /^(.*?)(?::(\d+))?$/.exec(connection.address) ?? [];
  const ip = host === 'localhost' ? '127.0.0.1' : host.replace(/^\[(.*)\]$/, '$1');
  const uiPort = Number(port) + (Number(port) < 64536 ? 1000 : -1000);
  const logFile = join(directory, 'temporal.log');
  mkdirSync(directory, { recursive: true });
  const logDescriptor = openSync(logFile, 'w');
  const flags = [
    `--ip=${ip}`,
    `--port=${port}`,
    `--ui-port=${uiPort}`,
    `--namespace=${namespace}`,
    `--db-filename=${join(directory, 'temporal.db')}`,
  ];
  // In a process group of its own, so that Ctrl-C stops the worker first and the server after it.
  const server = spawn('temporal', ['server', 'start-dev', ...flags], {
    stdio: ['ignore', logDescriptor, logDescriptor],
    env: { PATH: process.env.PATH, HOME: directory },
    detached: true,
  });
  await once(server, 'spawn').catch(() => {
    throw new UsageError(
      '--embedded needs the "temporal" program on PATH: install it, for example with "brew install temporal" or as temporalio-cli from conda-forge.',
    );
  });
  process.once('exit', () => server.kill());
  const exited = once(server, 'exit');
  return {
    uiUrl: `http://${host}:${uiPort}`,
    running: exited.then(() => {
      if (!server.killed)
        throw new Error(`The embedded Temporal server has stopped: see ${logFile}. Is ${connection.address} taken?`);
    }),
    async stop() {
      server.kill();
      await exited;
    },
  };
}
