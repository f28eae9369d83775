import { unescape } from 'node:querystring';
import { formatDuration } from '../domain/common/duration.js';

export interface Message {
  body: string;
  headers: Record<string, string>;
}

/** The receiver answered, and not with success. Unlike silence, that says nothing about the next message. */
export class Declined extends Error {
  override readonly name = 'Declined';
}

/** Such a URL is a secret, so no error here quotes it, a part of it, or an answer that could echo it. */
export function parseReceiver(setting: string, text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new Error(`${setting} must be an http:// or https:// URL.`);
}

/** fetch refuses a URL that holds credentials. */
function withoutCredentials(receiver: URL): { url: URL; headers: Record<string, string> } {
  const { username, password } = receiver;
  const url = Object.assign(new URL(receiver), { username: '', password: '' });
  const basic = Buffer.from(unescape(`${username}:${password}`)).toString('base64');
  return { url, headers: username || password ? { authorization: `Basic ${basic}` } : {} };
}

function describeFailure(error: unknown, timeout: number): string {
  const { name, cause } = error as { name?: string; cause?: { code?: unknown } };
  if (name === 'TimeoutError') return `did not answer within ${formatDuration(timeout)}`;
  return `could not be reached${typeof cause?.code === 'string' ? ` (${cause.code})` : ''}`;
}

/** One try. */
export async function post(setting: string, receiver: string, message: Message, timeout: number): Promise<void> {
  const { url, headers } = withoutCredentials(parseReceiver(setting, receiver));
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'user-agent': 'slipway', ...headers, ...message.headers },
    body: message.body,
    redirect: 'manual',
    signal: AbortSignal.timeout(timeout),
  }).catch((error: unknown) => {
    throw new Error(`The receiver at ${setting} ${describeFailure(error, timeout)}.`);
  });
  await response.body?.cancel().catch(() => {});
  if (response.ok) return;
  const advice = response.status < 400 ? ': slipway follows no redirect, so set the final address' : '';
  throw new Declined(`The receiver at ${setting} answered ${response.status}${advice}.`);
}
