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

/** Sends the SDK's warnings to `log`, and leaves signals to the worker. */
export function installTemporalRuntime(log: Log): void {
  const logger = new DefaultLogger('WARN', ({ level, message, meta = {} }) => {
    const { workflowId, activityType, error } = meta as Record<string, unknown>;
    // A refusal and an outage are failures to Temporal, but are logged where they are understood.
    const isExpected = /^(Activity|Workflow) failed$/.test(message) && error instanceof Error && 'type' in error;
    const fields = {
      source: 'temporal',
      rollout: workflowId,
      activity: activityType,
      error: error && messageOf(error),
    };
    log[isExpected ? 'debug' : level === 'ERROR' ? 'error' : 'warn'](fields, message);
  });
  const filter = makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' });
  Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging: { filter, forward: {} } } });
}
