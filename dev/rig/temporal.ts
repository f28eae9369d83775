import { randomUUID } from 'node:crypto';
import type { Connection } from '@temporalio/client';
import { scratchDir } from './lifetime.js';
import { freePort, startDaemon } from './processes.js';
import { tool } from './tools.js';
import { until } from './wait.js';

export interface TemporalServer {
  address: string;
  uiUrl: string;
  pid: number;
  stop(): Promise<unknown>;
}

async function connected<T>(address: string, use: (connection: Connection) => Promise<T>): Promise<T> {
  const { Connection } = await import('@temporalio/client');
  const connection = await Connection.connect({ address, connectTimeout: '20s' });
  return use(connection).finally(() => connection.close());
}

/** A dev server with its UI and the namespace `default`. Its state is in memory. */
export async function startTemporal(logFile = `${scratchDir('temporal')}/temporal.log`): Promise<TemporalServer> {
  const [port, uiPort] = [await freePort(), await freePort()];
  const args = ['server', 'start-dev', '--ip=127.0.0.1', `--port=${port}`, `--ui-port=${uiPort}`];
  const daemon = startDaemon(tool('temporal'), args, { logFile, env: { HOME: scratchDir('home') } });
  const uiUrl = `http://127.0.0.1:${uiPort}`;
  await daemon.ready(async () => (await fetch(`${uiUrl}/api/v1/namespaces/default`)).ok);
  return { address: `127.0.0.1:${port}`, uiUrl, pid: daemon.pid, stop: () => daemon.kill() };
}

/** Creates a namespace, and returns its name once workflows can run in it. It has no search attributes of slipway's. */
export function freshNamespace(address: string): Promise<string> {
  const namespace = `test-${randomUUID().slice(0, 8)}`;
  return connected(address, async ({ workflowService }) => {
    const { msToTs } = await import('@temporalio/common');
    await workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod: msToTs('1 day') });
    await until(`the namespace ${namespace}`, () =>
      workflowService.describeTaskQueue({ namespace, taskQueue: { name: 'probe' } }),
    );
    return namespace;
  });
}
