// One POST to a webhook or to Slack. Their URLs are secrets, so no error quotes one, a part of one, or an answer.
import { unescape } from 'node:querystring';
import { formatDuration } from '../domain/common/duration.js';
import { basicAuthorization } from '../net/dispatcher.js';
import { type Fetch, fetchFailureOf } from '../net/fetch.js';
import { type Env, type Proxy, proxyAdvice, proxyFor } from '../net/proxy.js';

export interface Message {
  body: string;
  headers: Record<string, string>;
}

export interface Receiver {
  /** The variable that holds the URL, which messages name in its place. */
  setting: string;
  /** Without credentials, which `fetch` refuses. */
  url: URL;
  authorization?: string;
  proxy?: Proxy;
}

/** The receiver answered, and not with success. Unlike silence, that says nothing about the next message. */
export class Declined extends Error {
  override readonly name = 'Declined';
}

export function parseReceiver(setting: string, text: string, env: Env): Receiver {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error(`${setting} must be an http:// or https:// URL.`);
  const login = { username: unescape(url.username), password: unescape(url.password) };
  const authorization = login.username || login.password ? basicAuthorization(login) : undefined;
  url.username = '';
  url.password = '';
  return { setting, url, authorization, proxy: proxyFor(url, env) };
}

export async function post(fetch: Fetch, receiver: Receiver, message: Message, timeoutMs: number): Promise<void> {
  const { setting, url, authorization, proxy } = receiver;
  const viaProxy = proxyAdvice(proxy, "the receiver's host");
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'user-agent': 'slipway', ...(authorization && { authorization }), ...message.headers },
    body: message.body,
    redirect: 'manual',
    signal: AbortSignal.timeout(timeoutMs),
  }).catch((error: unknown) => {
    throw new Error(`The receiver at ${setting} ${describeFailure(error, timeoutMs)}.${viaProxy}`);
  });
  await response.body?.cancel().catch(() => {});
  if (response.ok) return;
  const redirectAdvice = response.status < 400 ? ': slipway follows no redirect, so set the final address' : '';
  // Only for plain HTTP can a proxy answer in the receiver's place.
  const mayBeFromProxy = url.protocol === 'http:';
  throw new Declined(
    `The receiver at ${setting} answered ${response.status}${redirectAdvice}.${mayBeFromProxy ? viaProxy : ''}`,
  );
}

function describeFailure(error: unknown, timeoutMs: number): string {
  if ((error as Error).name === 'TimeoutError') return `did not answer within ${formatDuration(timeoutMs)}`;
  const cause = fetchFailureOf(error);
  return cause ? `could not be reached: ${cause}` : 'could not be reached';
}
