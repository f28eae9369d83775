import { proxyActivities } from '@temporalio/workflow';
import type { AnswerActivities } from '../../activities/answer.js';
import type { Answer, ApiCall } from '../../domain/common/api.js';

const { answer } = proxyActivities<AnswerActivities>({ startToCloseTimeout: '25s', retry: { maximumAttempts: 2 } });

/** Runs one API operation on a worker, for a client that reaches only Temporal. */
export async function request(call: ApiCall): Promise<Answer> {
  return answer(call);
}
