import { DefaultLogger, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import { pino } from 'pino';
import { messageOf } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';

/** JSON lines on stdout. */
export function createLog(level: string): Log {
  return pino({
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
  });
}

/** Sends the Temporal SDK's warnings to `log`, and keeps the SDK from handling SIGTERM and SIGINT itself. */
export function installTemporalRuntime(log: Log): void {
  const logger = new DefaultLogger('WARN', ({ level, message, meta = {} }) => {
    const { workflowId, activityType, error } = meta as Record<string, unknown>;
    // Temporal counts a `Refusal` or an `Outage` as a failure, but slipway logs those itself.
    const isExpected = /^(Activity|Workflow) failed$/.test(message) && error instanceof Error && 'type' in error;
    const fields = {
      source: 'temporal',
      rollout: workflowId,
      activity: activityType,
      error: error && messageOf(error),
    };
    if (isExpected) log.debug(fields, message);
    else if (level === 'ERROR') log.error(fields, message);
    else log.warn(fields, message);
  });
  const filter = makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' });
  Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging: { filter, forward: {} } } });
}
