// slipway through a worker's HTTP API, for callers who have no access to Temporal.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { backoff, formatDuration, MINUTE, SECOND } from '../domain/common/duration.js';
import { Outage } from '../domain/common/errors.js';
import type { Secret } from '../domain/common/secret.js';
import { checkKnownId } from '../domain/common/validation.js';
import type { RolloutResult } from '../domain/rollout/result.js';
import { createSend, type HttpRequest } from './http-transport.js';
import type { FollowOptions, Slipway, StartRequest } from './types.js';

export interface HttpOptions {
  url: string;
  /** A deploy token or a JWT. Reads need none. */
  token?: Secret;
  /** For how many milliseconds an outage is ridden out: in one request, and while following. */
  patience?: { request: number; following: number };
}

/** Below the 30 s after which many proxies cut a silent request. */
const POLL_SECONDS = 25;

async function persist<T>(patience: number, attempt: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  const deadline = Date.now() + patience;
  for (let failures = 1; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Outage) || Date.now() >= deadline) throw error;
    }
    await sleep(backoff(failures, 200, 2 * SECOND, Math.random()), undefined, { signal });
  }
}

export function connectHttp({
  url,
  token,
  patience = { request: 5 * SECOND, following: 5 * MINUTE },
}: HttpOptions): Slipway {
  const send = createSend(url, token);
  // Every request can be sent twice, since a start carries its id.
  const ask = async <Value>(request: HttpRequest): Promise<Value> =>
    (await persist(patience.request, () => send<Value>(request))).value;
  const pathOf = (id: string): string => `rollouts/${checkKnownId(id)}`;

  const status = async (id: string): Promise<RolloutResult> => ask({ method: 'GET', path: pathOf(id), id });

  const start = ({ id = randomUUID(), ...request }: StartRequest): Promise<RolloutResult> =>
    ask({ method: 'POST', path: 'rollouts', body: { ...request, id } });

  async function followFrom(first: RolloutResult, { onProgress, signal }: FollowOptions = {}): Promise<RolloutResult> {
    const { id } = first;
    let [result, after] = [first, 'nothing'];
    const poll = (): ReturnType<typeof send<RolloutResult>> =>
      send({ method: 'GET', path: pathOf(id), query: { wait: POLL_SECONDS, after }, id, signal });

    while (result.status === 'running') {
      const answer = await persist(patience.following, poll, signal).catch((error: unknown) => {
        if (signal?.aborted) return undefined;
        if (!(error instanceof Outage)) throw error;
        const lost = `Lost sight of rollout ${id} for ${formatDuration(patience.following)}. It goes on: see "slipway status ${id}".`;
        throw new Outage(error.code, `${lost} ${error.message}`);
      });
      if (!answer) break;
      const mark = answer.headers.get('slipway-progress') ?? 'nothing';
      result = answer.value;
      if (mark !== after && result.status === 'running') onProgress?.(result);
      after = mark;
    }
    return result;
  }

  return {
    start,
    status,
    follow: async (id, options) => followFrom(await status(id), options),
    deploy: async (request, options) => followFrom(await start(request), options),
    cancel: async (id, options = {}) => ask({ method: 'POST', path: `${pathOf(id)}/cancel`, body: options, id }),
    list: (filter) => ask({ method: 'GET', path: 'rollouts', query: { ...filter } }),
    apps: (app) => ask({ method: 'GET', path: 'apps', query: { app } }),
    locks: () => ask({ method: 'GET', path: 'locks' }),
    lock: (request) => ask({ method: 'POST', path: 'locks', body: request }),
    unlock: (app) => ask({ method: 'DELETE', path: 'locks', query: { app } }),
    compositions: () => ask({ method: 'GET', path: 'compositions' }),
    close: () => Promise.resolve(),
  };
}
