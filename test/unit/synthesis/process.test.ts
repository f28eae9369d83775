import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const MODULE = new URL('../../../src/render/process.ts', import.meta.url).href;

describe("a function's process group", () => {
  it('ends when the worker exits during a render', async () => {
    const directory = mkdtempSync(join(tmpdir(), 'slipway-test-'));
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    // The function's own child holds a connection for as long as it lives.
    const child = `require('net').connect(${(server.address() as AddressInfo).port}, '127.0.0.1').resume()`;
    const args = ['-c', '"$0" -e "$1" & wait', process.execPath, child];
    const script = `
      const { run } = await import(${JSON.stringify(MODULE)});
      process.on('SIGTERM', () => process.exit());
      await run(${JSON.stringify({ label: 'It', program: 'sh', args, directory })}, { timeoutMs: 60000, signal: new AbortController().signal });`;
    const worker = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', script], { stdio: 'inherit' });
    let socket: Socket | undefined;
    try {
      [socket] = (await once(server, 'connection', { signal: AbortSignal.timeout(30_000) })) as [Socket];
      const closed = once(socket.resume(), 'close', { signal: AbortSignal.timeout(10_000) });
      worker.kill('SIGTERM');
      await assert.doesNotReject(closed, 'the function outlived the worker');
    } finally {
      worker.kill('SIGTERM');
      socket?.destroy();
      server.close();
      rmSync(directory, { recursive: true });
    }
  });
});
