import { type Client, type Connection, isGrpcServiceError } from '@temporalio/client';
import { call } from '../client/temporal-connection.js';
import { SEARCH_ATTRIBUTES } from '../domain/common/temporal-names.js';

const INDEXED_VALUE_TYPES = { KEYWORD: 2, KEYWORD_LIST: 7 } as const;
const GRPC_INVALID_ARGUMENT = 3;

export const HOW_TO_ADD_SEARCH_ATTRIBUTES = `add the search attributes ${Object.entries(SEARCH_ATTRIBUTES)
  .map(([name, type]) => `${name} (${type === 'KEYWORD' ? 'Keyword' : 'KeywordList'})`)
  .join(', ')} to the namespace, to filter by them`;

/** Asks with a query, which fails for an unknown attribute. That needs no operator's rights. */
export function hasSearchAttributes(client: Client): Promise<boolean> {
  const query = Object.keys(SEARCH_ATTRIBUTES)
    .map((name) => `${name}="x"`)
    .join(' AND ');
  const count = (): Promise<boolean> =>
    client.workflowService.countWorkflowExecutions({ namespace: client.options.namespace, query }).then(
      () => true,
      (error: unknown) =>
        isGrpcServiceError(error) && error.code === GRPC_INVALID_ARGUMENT ? false : Promise.reject(error),
    );
  return call(client, count);
}

/** False if they are missing and may not be added, as on Temporal Cloud. Rollouts then run without them. */
export async function registerSearchAttributes(client: Client): Promise<boolean> {
  if (await hasSearchAttributes(client)) return true;
  const searchAttributes = Object.fromEntries(
    Object.entries(SEARCH_ATTRIBUTES).map(([name, type]) => [name, INDEXED_VALUE_TYPES[type]]),
  );
  const { operatorService } = client.connection as Connection;
  return call(client, () =>
    operatorService.addSearchAttributes({ namespace: client.options.namespace, searchAttributes }),
  ).then(
    () => true,
    () => hasSearchAttributes(client),
  );
}
