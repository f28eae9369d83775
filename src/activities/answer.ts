import { gzipSync } from 'node:zlib';
import { type Answer, type Api, type ApiCall, QUESTIONS } from '../domain/common/api.js';
import { quoted, UsageError } from '../domain/common/errors.js';

export interface AnswerActivities {
  answer(question: ApiCall): Promise<Answer>;
}

const PLAIN_LIMIT = 200_000;
const PAYLOAD_LIMIT = 1_800_000;

export function createAnswerActivities(desk: Api): AnswerActivities {
  return {
    async answer(question) {
      if (!QUESTIONS.includes(question?.ask))
        throw new UsageError(`This worker cannot answer ${quoted(question?.ask)}: upgrade it.`);
      // The desk checks its arguments.
      const value = await desk[question.ask]((question.about ?? undefined) as never);
      const json = JSON.stringify(value);
      if (json.length <= PLAIN_LIMIT) return { value };
      const gzipped = gzipSync(json).toString('base64');
      if (gzipped.length > PAYLOAD_LIMIT)
        throw new UsageError(
          'The answer is too large for Temporal: name an app, lower the limit, or ask through SLIPWAY_URL.',
        );
      return { gzipped };
    },
  };
}
