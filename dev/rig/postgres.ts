import { randomUUID } from 'node:crypto';
import { chownSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scratchDir } from './lifetime.js';
import { freePort, output, startDaemon } from './processes.js';
import { tool } from './tools.js';

export interface Postgres {
  /** The URL of the database `postgres`, with the password. */
  url: string;
  pid: number;
  /** Returns the URL of a new, empty database. */
  createDatabase(): Promise<string>;
  stop(): Promise<unknown>;
  /** Stops it if it runs, and starts it again with the same data and port. */
  restart(): Promise<void>;
}

const NOBODY = 65534;

async function execute(url: string, statement: string): Promise<unknown> {
  const { default: pg } = await import('pg');
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  return client.query(statement).finally(() => client.end());
}

export async function startPostgres(): Promise<Postgres> {
  const [dir, port, password] = [scratchDir('postgres'), await freePort(), randomUUID()];
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) chownSync(dir, user.uid, user.gid);
  const options = { ...user, cwd: dir, env: { PATH: process.env.PATH, LC_ALL: 'C' } };
  writeFileSync(`${dir}/password`, password);
  await output(
    join(dirname(tool('postgres')), 'initdb'),
    [
      '--pgdata=data',
      '--username=postgres',
      '--pwfile=password',
      '--auth=scram-sha-256',
      '--encoding=UTF8',
      '--no-sync',
    ],
    options,
  );

  const urlOf = (database: string): string => `postgres://postgres:${password}@127.0.0.1:${port}/${database}`;
  const settings = ['listen_addresses=127.0.0.1', `port=${port}`, 'unix_socket_directories=', 'fsync=off'];
  const start = async () => {
    const args = ['-D', 'data', ...settings.flatMap((setting) => ['-c', setting])];
    const started = startDaemon(tool('postgres'), args, {
      ...options,
      logFile: `${dir}/postgres.log`,
      stopSignal: 'SIGINT',
    });
    await started.ready(() => execute(urlOf('postgres'), 'select 1'));
    return started;
  };
  let daemon = await start();
  return {
    url: urlOf('postgres'),
    get pid() {
      return daemon.pid;
    },
    async createDatabase() {
      const name = `test_${randomUUID().slice(0, 8)}`;
      await execute(urlOf('postgres'), `create database ${name}`);
      return urlOf(name);
    },
    stop: () => daemon.kill(),
    async restart() {
      await daemon.kill();
      daemon = await start();
    },
  };
}
