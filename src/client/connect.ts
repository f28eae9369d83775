import { credentialOf } from './credentials.js';
import { connectHttp } from './http.js';
import { CLIENT_OPERATIONS } from './operations.js';
import type { Env, Slipway } from './types.js';

/** Temporal's SDK takes several times as long to load as Node does to start, so only a call that needs it loads it. */
function connectTemporalLazily(env: Env): Slipway {
  let loading: Promise<Slipway> | undefined;
  const load = (): Promise<Slipway> =>
    (loading ??= import('./temporal.js').then(({ connectTemporal }) => connectTemporal(env)));

  const names = [
    'follow',
    'deploy',
    'verify',
    'followRelease',
    'release',
    ...CLIENT_OPERATIONS.map(({ name }) => name),
  ] as (keyof Slipway)[];
  const methods = names.map((name) => [
    name,
    async (...parameters: unknown[]) => Reflect.apply((await load())[name], undefined, parameters) as unknown,
  ]);
  async function close(): Promise<void> {
    const client = await loading?.catch(() => undefined);
    await client?.close();
  }
  return { ...Object.fromEntries(methods), close } as Slipway;
}

/**
 * A client by the same settings as the CLI: through a worker's HTTP API if `SLIPWAY_URL` is set, otherwise through Temporal.
 * It connects on first use. Close it when done.
 */
export function connect(env: Env = process.env): Slipway {
  if (env.SLIPWAY_URL) return connectHttp({ url: env.SLIPWAY_URL, token: credentialOf(env.SLIPWAY_URL, env) });
  return connectTemporalLazily({ ...env });
}
