import { readFileSync } from 'node:fs';
import {
  Client,
  Connection,
  defaultGrpcRetryOptions,
  isGrpcServiceError,
  makeGrpcRetryInterceptor,
} from '@temporalio/client';
import { type ClientConnectConfig, loadClientConnectConfig } from '@temporalio/envconfig';
import { messageOf, Outage, UsageError } from '../domain/common/errors.js';

export type Env = Record<string, string | undefined>;

export interface TemporalSettings {
  namespace: string;
  connection: ClientConnectConfig['connectionOptions'] & { address: string };
  /** Set when the key is in a file, which may be rotated. */
  readApiKey?: () => string;
}

/** Temporal's own variables and profile file, and `TEMPORAL_API_KEY_FILE`. */
export function temporalSettings(env: Env = process.env): TemporalSettings {
  const keyFile = env.TEMPORAL_API_KEY_FILE;
  const readApiKey = keyFile ? (): string => readFileSync(keyFile, 'utf8').trim() : undefined;
  try {
    const given = Object.entries({ ...env, ...(readApiKey && { TEMPORAL_API_KEY: readApiKey() }) }).filter(
      ([, value]) => value,
    );
    const { namespace, connectionOptions } = loadClientConnectConfig({
      overrideEnvVars: Object.fromEntries(given) as Record<string, string>,
    });
    const address = connectionOptions.address ?? '127.0.0.1:7233';
    return { namespace: namespace ?? 'default', connection: { ...connectionOptions, address }, readApiKey };
  } catch (error) {
    throw new UsageError(`The TEMPORAL_* settings cannot be used: ${messageOf(error)}`);
  }
}

/** Connects on first use. */
export function temporalClient({ namespace, connection, readApiKey }: TemporalSettings): Client {
  // gRPC's own pause between reconnections grows to two minutes, and would outlast the outage.
  const channelArgs = { 'grpc.max_reconnect_backoff_ms': 2000 };
  // About six seconds of refusals, where the default would keep a mistyped address waiting for twenty.
  const interceptors = [makeGrpcRetryInterceptor(defaultGrpcRetryOptions({ maxAttempts: 7 }))];
  return new Client({
    namespace,
    connection: Connection.lazy({ ...connection, apiKey: readApiKey ?? connection.apiKey, channelArgs, interceptors }),
  });
}

const CALL_TIMEOUT = 20_000;

function grpcCause(error: unknown): string | undefined {
  if (isGrpcServiceError(error)) return error.details;
  return error instanceof Error ? grpcCause(error.cause) : undefined;
}

/** One bounded call. What Temporal itself could not do becomes an `Outage`; the SDK's errors about a workflow pass. */
export async function call<T>(client: Client, work: () => Promise<T>, timeout = CALL_TIMEOUT): Promise<T> {
  try {
    return await client.withDeadline(Date.now() + timeout, work);
  } catch (error) {
    const cause = error instanceof Error && error.name === 'NamespaceNotFoundError' ? error.message : grpcCause(error);
    if (cause === undefined) throw error;
    const { address } = (client.connection as Connection).options;
    const said = cause.split(/[\n.] ?(?:Last error|Resolution note|,name resolution)/)[0];
    throw new Outage(
      'temporal-unreachable',
      `Temporal at ${address} cannot be used (${said}): check TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE.`,
    );
  }
}
