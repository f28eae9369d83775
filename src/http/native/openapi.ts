// The OpenAPI document, which @fastify/swagger makes from the routes' zod schemas.
import swagger from '@fastify/swagger';
import type { FastifyInstance, FastifySchema } from 'fastify';
import { createJsonSchemaTransform, createJsonSchemaTransformObject } from 'fastify-type-provider-zod';
import type { OpenAPIV3_1 } from 'openapi-types';
import { z } from 'zod';
import type { RoutedOperation } from '../../api/operation.js';
import { requestSchemasOf } from './request-input.js';

type Document = OpenAPIV3_1.Document;

const problem = z
  .object({ error: z.string().describe('For people.'), code: z.string().describe('For programs.') })
  .meta({ id: 'Problem' });

const response = (description: string, schema: z.ZodType): object => ({
  description,
  content: { 'application/json': { schema } },
});

function securityOf({ permission }: RoutedOperation): FastifySchema['security'] {
  return permission === 'public' || permission === 'read' ? [{}, { bearer: [] }] : [{ bearer: [] }];
}

export function routeSchemaOf(name: string, operation: RoutedOperation): FastifySchema {
  const { summary, route, output } = operation;
  return {
    operationId: route.operationId ?? name,
    summary,
    security: securityOf(operation),
    ...requestSchemasOf(operation),
    response: {
      [route.status ?? 200]: response(route.status === 202 ? 'Accepted; the result so far.' : 'The answer.', output),
      '4xx': response(
        'Bad input (400), a bad credential (401), no right (403; 401 for a shared secret), not found (404), a decision that did not count (403, 409), a limit (413, 429).',
        problem,
      ),
      '5xx': response('Something that slipway needs did not answer (503).', problem),
    },
  };
}

const CONVERSION: Parameters<typeof createJsonSchemaTransform>[0] = {
  zodToJsonConfig: {
    // zod calls every object of an answer closed, and a generated client would then refuse a later release's fields.
    override({ zodSchema, jsonSchema }) {
      if (zodSchema instanceof z.ZodObject && !zodSchema.def.catchall) delete jsonSchema.additionalProperties;
    },
  },
};

/** @fastify/swagger calls every body required. */
function markOptionalBodies({ paths = {} }: Document, operations: [string, RoutedOperation][]): void {
  for (const [, operation] of operations) {
    const body = paths[operation.route.path.replace(':id', '{id}')]?.post?.requestBody;
    const isOptional = requestSchemasOf(operation).body?.safeParse({}).success;
    if (body && isOptional) Object.assign(body, { required: false });
  }
}

/** The zod plugin adds every schema of the process that has an `id`, once as input and once as output. */
function dropUnusedComponents({ paths, components = {} }: Document): void {
  const { schemas = {} } = components;
  const used = new Set<string>();
  function addReferences(from: unknown): void {
    for (const [, name = ''] of JSON.stringify(from).matchAll(/"#\/components\/schemas\/([^"]+)"/g)) {
      if (used.has(name)) continue;
      used.add(name);
      addReferences(schemas[name]);
    }
  }
  addReferences(paths);
  components.schemas = Object.fromEntries(Object.entries(schemas).filter(([name]) => used.has(name)));
}

/** Call it before the routes are added. */
export async function serveOpenApi(
  server: FastifyInstance,
  operations: [string, RoutedOperation][],
  version: string,
): Promise<void> {
  const addComponents = createJsonSchemaTransformObject(CONVERSION);
  await server.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'slipway', version },
      components: {
        securitySchemes: {
          bearer: {
            type: 'http',
            scheme: 'bearer',
            description: 'The ID token of a listed issuer, a deploy token or a JWT.',
          },
        },
      },
    },
    transform: createJsonSchemaTransform(CONVERSION),
    transformObject(draft) {
      const document = addComponents(draft) as Document;
      markOptionalBodies(document, operations);
      dropUnusedComponents(document);
      return document;
    },
  });
  server.get('/api/v1/openapi.json', { schema: { hide: true } }, () => server.swagger());
}
