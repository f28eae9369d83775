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
import type { Env } from './types.js';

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
    const nonEmpty = Object.entries({ ...env, ...(readApiKey && { TEMPORAL_API_KEY: readApiKey() }) }).filter(
      ([, value]) => value,
    );
    const { namespace, connectionOptions } = loadClientConnectConfig({
      overrideEnvVars: Object.fromEntries(nonEmpty) as Record<string, string>,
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
  // Nothing reads channelz, gRPC's record of each call.
  const channelArgs = { 'grpc.max_reconnect_backoff_ms': 2000, 'grpc.enable_channelz': 0 };
  // Gives up on a refused connection after about 6 s. By default, a mistyped address would take 20 s to report.
  const interceptors = [makeGrpcRetryInterceptor(defaultGrpcRetryOptions({ maxAttempts: 7 }))];
  return new Client({
    namespace,
    connection: Connection.lazy({ ...connection, apiKey: readApiKey ?? connection.apiKey, channelArgs, interceptors }),
  });
}

const CALL_TIMEOUT_MS = 20_000;

function grpcCause(error: unknown): string | undefined {
  if (isGrpcServiceError(error)) return error.details;
  return error instanceof Error ? grpcCause(error.cause) : undefined;
}

/** Calls Temporal with a deadline. A failure of Temporal itself becomes an `Outage`; the SDK's errors about a workflow pass. */
export async function call<T>(client: Client, work: () => Promise<T>, timeoutMs = CALL_TIMEOUT_MS): Promise<T> {
  try {
    return await client.withDeadline(Date.now() + timeoutMs, work);
  } catch (error) {
    const cause = error instanceof Error && error.name === 'NamespaceNotFoundError' ? error.message : grpcCause(error);
    if (cause === undefined) throw error;
    const { address } = (client.connection as Connection).options;
    // gRPC appends its own diagnostics to the cause.
    const shortCause = cause.split(/[\n.] ?(?:Last error|Resolution note|,name resolution)/)[0];
    throw new Outage(
      'temporal-unreachable',
      `Temporal at ${address} cannot be used (${shortCause}): check TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE.`,
    );
  }
}
