import { randomUUID } from 'node:crypto';
import { CLIENT_OPERATIONS } from './operations.js';
import type { ClientOperation, OperationMethods } from './types.js';

export type Input = Record<string, unknown>;

/** Has a worker run one operation, and resolves with its output. */
export type Transport = (operation: ClientOperation, input: Input) => Promise<unknown>;

function inputOf({ positional, generates }: ClientOperation, [first, second]: unknown[]): Input {
  const input = positional ? { ...(second as Input), [positional]: first } : { ...(first as Input) };
  return generates ? { ...input, [generates]: input[generates] ?? randomUUID() } : input;
}

export function operationNamed(name: keyof OperationMethods): ClientOperation {
  return CLIENT_OPERATIONS.find((operation) => operation.name === name) as ClientOperation;
}

export function operationMethods(transport: Transport): OperationMethods {
  const methods = CLIENT_OPERATIONS.map((operation) => [
    operation.name,
    async (...parameters: unknown[]) => transport(operation, inputOf(operation, parameters)),
  ]);
  return Object.fromEntries(methods) as OperationMethods;
}
