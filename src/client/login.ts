// `slipway login`. The worker talks to the provider, and hands its answer to a port on this machine.
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { within } from '../async.js';
import { formatDuration, MINUTE } from '../domain/common/duration.js';
import { UsageError } from '../domain/common/errors.js';
import { createHttpSender } from './http-transport.js';
import type { ClientOperation } from './types.js';

const LOGIN_TIMEOUT_MS = 10 * MINUTE;

const BEGIN: ClientOperation = { name: 'beginLogin', method: 'POST', path: '/api/v1/login' };
const FINISH: ClientOperation = { name: 'finishLogin', method: 'POST', path: '/api/v1/login/token' };

/**
 * Sends the person to `url`. A browser on another machine cannot reach this one, so they may also copy the address at
 * which it stops: `paste` takes that, and says whether it is this login's.
 */
export type ShowLogin = (url: string, paste: (address: string) => boolean) => void;

/** Resolves with the token of the person who has signed in. */
export async function logIn(workerUrl: string, show: ShowLogin): Promise<string> {
  const send = createHttpSender(workerUrl);
  const [verifier, state] = [randomBytes(32).toString('base64url'), randomBytes(16).toString('base64url')];
  const challenge = createHash('sha256').update(verifier).digest('base64url');

  let receive: (code: string) => void;
  const received = new Promise<string>((resolve) => (receive = resolve));
  function accept(address: string): boolean {
    const query = new URLSearchParams(address.trim().split('?')[1]);
    const code = query.get('code');
    if (!code || query.get('state') !== state) return false;
    receive(code);
    return true;
  }

  const server = createServer((request, response) => {
    const isAccepted = accept(request.url ?? '');
    response.writeHead(isAccepted ? 200 : 404, { 'content-type': 'text/plain; charset=utf-8', connection: 'close' });
    response.end(isAccepted ? 'You can close this tab, and go back to the terminal.\n' : 'This is not that login.\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const { port } = server.address() as AddressInfo;
    const { url } = (await send(BEGIN, { port, challenge, state })).body as { url: string };
    // It goes to a program that opens anything.
    if (!/^https?:\/\/[^\s"]+$/.test(url)) throw new UsageError(`${workerUrl} gave no web address for the login.`);
    show(url, accept);
    const late = new UsageError(`Nobody signed in within ${formatDuration(LOGIN_TIMEOUT_MS)}: try again.`);
    const code = await within(LOGIN_TIMEOUT_MS, received, late);
    return ((await send(FINISH, { code, verifier })).body as { token: string }).token;
  } finally {
    server.close();
  }
}
