import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { stoppable } from '../../dev/rig/lifetime.js';

const WEBHOOK_KEY = Buffer.from('a-key-for-test-webhooks-01234567');
export const WEBHOOK_SECRET = `whsec_${WEBHOOK_KEY.toString('base64')}`;
/** In the path of every receiver's URL, as in Slack's. */
export const URL_TOKEN = 'token-in-the-url';

export interface Delivery {
  path?: string;
  headers: IncomingHttpHeaders;
  body: string;
  json: any;
  /** How often this body has come, this time included. */
  attempt: number;
  isSigned: boolean;
}

export interface Receiver {
  url: string;
  deliveries: Delivery[];
  stop(): Promise<void>;
}

/** `answer` gives a status, or nothing to leave the request unanswered. */
export async function startReceiver(
  answer: (delivery: Delivery, response: ServerResponse) => number | undefined = () => 204,
): Promise<Receiver> {
  const deliveries: Delivery[] = [];
  const server = createServer(async (request, response) => {
    const { headers, url: path } = request;
    const body = Buffer.concat(await request.toArray()).toString();
    const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
    const signature = `v1,${createHmac('sha256', WEBHOOK_KEY).update(signed).digest('base64')}`;
    const attempt = deliveries.filter((earlier) => earlier.body === body).length + 1;
    const isSigned = String(headers['webhook-signature']).split(' ').includes(signature);
    const delivery = { path, headers, body, json: JSON.parse(body), attempt, isSigned };
    deliveries.push(delivery);
    const status = answer(delivery, response);
    if (status) response.writeHead(status).end(status === 204 ? undefined : `You asked for ${path}`);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/hooks/${URL_TOKEN}`,
    deliveries,
    stop: stoppable(() => server.close().closeAllConnections()),
  };
}
