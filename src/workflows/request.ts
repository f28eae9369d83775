import { proxyActivities } from '@temporalio/workflow';
import type { AnswerActivities } from '../activities/answer.js';
import type { Answer, Question } from '../domain/questions.js';

const { answer } = proxyActivities<AnswerActivities>({ startToCloseTimeout: '25s', retry: { maximumAttempts: 2 } });

/** Lets a client that reaches only Temporal ask a worker: for `list`, `apps`, `lock` and the like. */
export async function request(question: Question): Promise<Answer> {
  return answer(question);
}
