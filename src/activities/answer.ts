// The API's adapter for the `request` workflow.
import { gzipSync } from 'node:zlib';
import { activityInfo, ApplicationFailure, cancellationSignal } from '@temporalio/activity';
import type { Api } from '../api/api.js';
import { withoutNulls } from '../api/input.js';
import { type Operation, routedOperations } from '../api/operation.js';
import { TEMPORAL_CALLER } from '../auth/caller.js';
import type { Answer, ApiCall } from '../domain/common/api.js';
import { NotCounted, quoted, UsageError } from '../domain/common/errors.js';
import { isRecord } from '../domain/common/json.js';
import { checkApp } from '../domain/common/validation.js';

export interface AnswerActivities {
  answer(call: ApiCall): Promise<Answer>;
}

const MAX_PLAIN_LENGTH = 200_000;
/** Below Temporal's limit of 2 MB on a payload. */
const MAX_GZIPPED_LENGTH = 1_800_000;

/** A long poll must end well before the `request` workflow gives its activity up. */
const MAX_WAIT_SECONDS = 20;

/** Release 0.1.0 ignored the fields of these calls that it did not know, and programs may rely on that. */
const IGNORE_UNKNOWN_FIELDS = ['lock'];

function inputOf({ ask, about }: ApiCall, { positional, generates, input }: Operation): unknown {
  if (about === undefined || about === null) return {};
  // Null is otherwise taken for absent, and an absent app means every app.
  if (isRecord(about) && about.app === null) checkApp(null);
  const fields = isRecord(about) ? withoutNulls(about) : {};
  // The run's id is the same in each attempt of this activity.
  const generated = generates && { [generates]: activityInfo().workflowExecution?.runId };
  // An object with no field counts as a bad value, so that `{}` does not unlock every app.
  if (positional && Object.keys(fields).length === 0) return { ...generated, [positional]: about };
  if (generated) return { ...generated, ...fields };
  if (IGNORE_UNKNOWN_FIELDS.includes(ask))
    return Object.fromEntries(Object.entries(fields).filter(([name]) => Object.hasOwn(input.shape, name)));
  return Number(fields.wait) > MAX_WAIT_SECONDS ? { ...fields, wait: MAX_WAIT_SECONDS } : about;
}

function encode(value: unknown): Answer {
  const json = JSON.stringify(value);
  if (json.length <= MAX_PLAIN_LENGTH) return { value };
  const gzipped = gzipSync(json).toString('base64');
  if (gzipped.length <= MAX_GZIPPED_LENGTH) return { gzipped };
  throw new UsageError(
    'The answer is too large for Temporal: name an app, lower the limit, or ask through SLIPWAY_URL.',
  );
}

export function createAnswerActivities(api: Api): AnswerActivities {
  const operations = new Map<string, Operation | undefined>([
    ...routedOperations(api.operations),
    ['recorded', api.operations.recorded],
    ['recordedRelease', api.operations.recordedRelease],
  ]);
  return {
    async answer(call) {
      // Any Temporal SDK can start the workflow, with any input or none.
      const operation = operations.get(call?.ask);
      if (!operation) throw new UsageError(`This worker cannot answer ${quoted(call?.ask)}: upgrade it.`);
      try {
        return encode(await api.run(TEMPORAL_CALLER, operation, inputOf(call, operation), cancellationSignal()));
      } catch (error) {
        throw error instanceof NotCounted ? ApplicationFailure.nonRetryable(error.message, error.code) : error;
      }
    },
  };
}
