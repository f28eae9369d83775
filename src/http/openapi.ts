import { z } from 'zod';
import type { Operation } from './operation.js';
import * as schemas from './schemas.js';

const { App, Lock, Problem, Rollout } = schemas;
const COMPONENTS: Record<string, z.ZodType> = { App, Lock, Problem, Rollout };

function inline(schema: z.ZodType): z.core.JSONSchema.JSONSchema {
  // As input, an answer's objects stay open to the fields of later releases.
  const { $schema, ...rest } = z.toJSONSchema(schema, { io: 'input' });
  return rest;
}

function referred(schema: z.ZodType): object {
  if (schema instanceof z.ZodArray) return { type: 'array', items: referred(schema.element as z.ZodType) };
  const name = Object.keys(COMPONENTS).find((candidate) => COMPONENTS[candidate] === schema);
  return name ? { $ref: `#/components/schemas/${name}` } : inline(schema);
}

const content = (schema: z.ZodType): object => ({ 'application/json': { schema: referred(schema) } });

function describe({ name, summary, method, path, query, body, status, answer }: Operation): object {
  const inQuery = Object.entries((query && inline(query).properties) ?? {});
  return {
    operationId: name,
    summary,
    security: method === 'GET' ? [{}, { bearer: [] }] : [{ bearer: [] }],
    parameters: [
      ...(path.includes(':id') ? [{ name: 'id', in: 'path', required: true, schema: { type: 'string' } }] : []),
      ...inQuery.map(([parameter, schema]) => ({ name: parameter, in: 'query', schema })),
    ],
    requestBody:
      method !== 'POST' ? undefined : body && { required: !body.safeParse({}).success, content: content(body) },
    responses: {
      [status ?? 200]: {
        description: status ? 'Accepted; the result so far.' : 'The answer.',
        content: content(answer),
      },
      '4XX': {
        description: 'Bad input (400), no right (401), not found (404), a limit (413, 429).',
        content: content(Problem),
      },
      '5XX': { description: 'Something that slipway needs did not answer (503).', content: content(Problem) },
    },
  };
}

export function openApiDocument(operations: Operation[], version: string): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const operation of operations) {
    (paths[operation.path.replace(':id', '{id}')] ??= {})[operation.method.toLowerCase()] = describe(operation);
  }
  return {
    openapi: '3.1.0',
    info: { title: 'slipway', version },
    paths,
    components: {
      schemas: Object.fromEntries(Object.entries(COMPONENTS).map(([name, schema]) => [name, inline(schema)])),
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer', description: 'A deploy token or a JWT.' } },
    },
  };
}
