// Where in an HTTP request an operation's input is.
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { parseInput } from '../../api/input.js';
import type { RoutedOperation } from '../../api/operation.js';

interface RequestSchemas {
  params?: z.ZodObject;
  querystring?: z.ZodObject;
  body?: z.ZodObject;
}

const NO_FIELDS = z.strictObject({});

/** Splits the input's schema by the parts of a request, under Fastify's names for them. */
export function requestSchemasOf({ input, route }: RoutedOperation): RequestSchemas {
  const part = route.method === 'POST' ? 'body' : 'querystring';
  if (!route.path.includes(':id')) return { [part]: input };
  return { params: input.pick({ id: true }), [part]: input.omit({ id: true }) };
}

function withoutEmptyValues(query: object): object {
  return Object.fromEntries(Object.entries(query).filter(([, value]) => value !== ''));
}

/** `api.run` checks the input again, but cannot say which part of the request is wrong. */
function checked(part: 'body' | 'query', schema: z.ZodObject, fields: unknown = {}): object {
  parseInput(part, schema, fields);
  return fields as object;
}

export function inputReaderOf(operation: RoutedOperation): (request: FastifyRequest) => object {
  const { querystring = NO_FIELDS, body = NO_FIELDS } = requestSchemasOf(operation);

  function fieldsOf(request: FastifyRequest): object {
    switch (operation.route.method) {
      case 'POST':
        return checked('body', body, request.body);
      case 'GET':
        // An empty filter filters nothing.
        return checked('query', querystring, withoutEmptyValues(request.query as object));
      case 'DELETE':
        // Neither `?app=$UNSET` nor an app in the body may come to mean "unlock every app".
        return { ...checked('query', querystring, request.query), ...checked('body', NO_FIELDS, request.body) };
    }
  }

  return (request) => ({ ...fieldsOf(request), ...(request.params as object) });
}
