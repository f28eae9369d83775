import assert from 'node:assert/strict';
import { getEventListeners, once } from 'node:events';
import type { RequestListener } from 'node:http';
import { createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { getGlobalDispatcher, MockAgent, setGlobalDispatcher } from 'undici';
import { requestJson as byFetch } from '../../../src/client/fetch-request.js';
import { requestJson as byNodeHttp } from '../../../src/client/node-http-request.js';
import { serve } from '../kube/servers.js';

function behavesAsARequest(requestJson: typeof byFetch): void {
  const ask = async (answer: RequestListener, options = {}) =>
    requestJson(new URL(await serve(answer)), { timeoutMs: 30_000, ...options });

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

  it('does not take an answer that was cut off for a whole one', () =>
    assert.rejects(
      ask(({ socket }, response) => response.writeHead(200, { 'content-length': 9 }).write('12', () => socket.end())),
      { code: /^(ECONNRESET|UND_ERR_SOCKET)$/ },
    ));

  it('leaves no listener on a signal that outlives it', async () => {
    const { signal } = new AbortController();
    await ask((_request, response) => response.end('1'), { signal });
    await assert.rejects(ask(({ socket }) => socket.destroy(), { signal }));
    assert.deepEqual(getEventListeners(signal, 'abort'), []);
  });
}

describe("the CLI's HTTP request", () => {
  behavesAsARequest(byNodeHttp);

  it('gives up early on a connection that is never made', async () => {
    const silent = createServer((socket) => socket.on('error', () => {}).resume());
    await once(silent.listen(0, '127.0.0.1'), 'listening');
    const url = new URL(`https://127.0.0.1:${silent.address().port}`);
    const asking = byNodeHttp(url, { timeoutMs: 3_600_000, connectTimeoutMs: 50 });
    await assert.rejects(asking, /no answer in time/).finally(() => silent.close());
  });
});

describe("the typed client's HTTP request", () => {
  behavesAsARequest(byFetch);

  it("goes through the program's global dispatcher", async () => {
    const url = new URL(await serve((_request, response) => response.end('"direct"')));
    const [usual, agent] = [getGlobalDispatcher(), new MockAgent()];
    agent.get(url.origin).intercept({ path: '/' }).reply(200, '"dispatched"');
    setGlobalDispatcher(agent);
    const answer = await byFetch(url, { timeoutMs: 30_000 }).finally(() => setGlobalDispatcher(usual));
    assert.equal(answer.body, 'dispatched');
  });
});
