import assert from 'node:assert/strict';
import { getEventListeners, once } from 'node:events';
import type { RequestListener } from 'node:http';
import { createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { requestJson } from '../../../src/client/http-request.js';
import { serve } from '../kube/servers.js';

const ask = async (answer: RequestListener, options = {}) =>
  requestJson(new URL(await serve(answer)), { timeoutMs: 30_000, ...options });

describe("the client's HTTP request", () => {
  it('sends a body with its length in bytes, and reads a character that arrives in two pieces', async () => {
    const { body } = await ask(
      async (request, response) => {
        const bytes = Buffer.from(JSON.stringify([request.headers['content-length'], await text(request)]));
        response.write(bytes.subarray(0, -3), () => response.end(bytes.subarray(-3)));
      },
      { method: 'POST', body: '€' },
    );
    assert.deepEqual(body, ['3', '€']);
  });

  const silences: Record<string, RequestListener> = {
    'that never begins': () => {},
    'that stops halfway': (_request, response) => response.write('[1'),
  };
  for (const [name, answer] of Object.entries(silences)) {
    it(`gives up on an answer ${name}`, () => assert.rejects(ask(answer, { timeoutMs: 100 }), /no answer in time/));

    it(`stops waiting for an answer ${name} at a signal`, async () => {
      const stop = new AbortController();
      const answerThenAbort: RequestListener = (request, response) => {
        answer(request, response);
        setTimeout(() => stop.abort(), 20);
      };
      await assert.rejects(ask(answerThenAbort, { signal: stop.signal }), /aborted/);
    });
  }

  it('gives up early on a connection that is never made', async () => {
    const silent = createServer((socket) => socket.on('error', () => {}).resume());
    await once(silent.listen(0, '127.0.0.1'), 'listening');
    const url = new URL(`https://127.0.0.1:${silent.address().port}`);
    const asking = requestJson(url, { timeoutMs: 3_600_000, connectTimeoutMs: 50 });
    await assert.rejects(asking, /no answer in time/).finally(() => silent.close());
  });

  it('does not take an answer that was cut off for a whole one', () =>
    assert.rejects(
      ask(({ socket }, response) => response.writeHead(200, { 'content-length': 9 }).write('12', () => socket.end())),
      { code: 'ECONNRESET' },
    ));

  it('leaves no listener on a signal that outlives it', async () => {
    const { signal } = new AbortController();
    await ask((_request, response) => response.end('1'), { signal });
    await assert.rejects(ask(({ socket }) => socket.destroy(), { signal }));
    assert.deepEqual(getEventListeners(signal, 'abort'), []);
  });
});
