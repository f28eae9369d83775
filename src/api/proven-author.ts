// `author` is the caller's word, unless its provider has named the person.
import { type Caller, isOidcCaller } from '../auth/caller.js';
import type { Operation } from './operation.js';

function authorFor({ permission }: Operation, given: unknown, caller: Caller): unknown {
  if (!isOidcCaller(caller)) return given;
  // Any name in common makes two approvers one person, so none may use another's, or a login such as `root`.
  if (caller.kind === 'login' || permission === 'approve') return caller.name;
  // Whoever ran the job that began a release must not be able to approve it by having given another name.
  if (permission === 'release') return caller.name ?? given;
  return given ?? caller.name;
}

export function withProvenAuthor(
  operation: Operation,
  input: Record<string, unknown>,
  caller: Caller,
): Record<string, unknown> {
  if (!Object.hasOwn(operation.input.shape, 'author')) return input;
  const { author: given, ...rest } = input;
  const author = authorFor(operation, given, caller);
  return author === undefined ? rest : { ...rest, author };
}
