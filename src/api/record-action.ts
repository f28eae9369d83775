import { checkText } from '../domain/common/validation.js';
import { nameOfActor } from '../domain/rollout/actor.js';
import type { CallContext } from './types.js';

/** Who is calling, as a lock, a block or an event names them. */
export function callerName({ caller: { subject } }: CallContext, author: string | undefined): string {
  return checkText('author', nameOfActor({ author, subject }));
}
