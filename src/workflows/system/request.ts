import { proxyActivities } from '@temporalio/workflow';
import type { AnswerActivities } from '../../activities/answer.js';
import type { Answer, ApiCall } from '../../domain/common/api.js';

const { answer } = proxyActivities<AnswerActivities>({ startToCloseTimeout: '25s', retry: { maximumAttempts: 2 } });

/** Lets a client that reaches only Temporal ask a worker: for `list`, `apps`, `lock` and the like. */
export async function request(question: ApiCall): Promise<Answer> {
  return answer(question);
}
