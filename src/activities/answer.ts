// The API's adapter for the `request` workflow.
import { gzipSync } from 'node:zlib';
import { activityInfo } from '@temporalio/activity';
import type { Api } from '../api/api.js';
import { isObject, withoutNulls } from '../api/input.js';
import type { Operation } from '../api/operation.js';
import { TEMPORAL_CALLER } from '../auth/caller.js';
import type { Answer, ApiCall } from '../domain/common/api.js';
import { quoted, UsageError } from '../domain/common/errors.js';

export interface AnswerActivities {
  answer(call: ApiCall): Promise<Answer>;
}

const MAX_PLAIN_LENGTH = 200_000;
/** Below Temporal's limit of 2 MB on a payload. */
const MAX_GZIPPED_LENGTH = 1_800_000;

function inputOf({ positional, generatesId }: Operation, about: unknown): unknown {
  if (about === undefined || about === null) return {};
  const fields = isObject(about) ? withoutNulls(about) : {};
  // An object with no field counts as a bad value, so that `{"app": null}` does not unlock every app.
  if (positional && Object.keys(fields).length === 0) return { [positional]: about };
  // The run's id is the same in each attempt of this activity.
  if (generatesId) return { id: activityInfo().workflowExecution?.runId, ...fields };
  return about;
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
  const operations = new Map(Object.entries(api.operations));
  return {
    async answer(call) {
      // Any Temporal SDK can start the workflow, with any input or none.
      const operation = operations.get(call?.ask);
      if (!operation) throw new UsageError(`This worker cannot answer ${quoted(call?.ask)}: upgrade it.`);
      return encode(await api.run(TEMPORAL_CALLER, operation, inputOf(operation, call.about)));
    },
  };
}
