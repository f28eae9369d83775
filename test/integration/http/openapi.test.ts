import assert from 'node:assert/strict';
import { z } from 'zod';
import { routedOperations } from '../../../src/api/operation.js';
import { OPERATIONS } from '../../../src/api/operations/index.js';
import { BEARER } from '../../support/index.js';
import { fieldsOfHandlerResults } from './result-types.js';
import { servers } from './served.js';

const REQUEST = { app: 'checkout', images: ['ghcr.io/acme/checkout:1.4.2'] };

describe('the OpenAPI document', () => {
  const serve = servers();
  const openApiDocument = async () => (await (await serve()).get('/api/v1/openapi.json')).json;
  const entriesOf = ({ paths }): any[] => Object.values<any>(paths).flatMap(Object.values);

  it('says what the routes take and answer', async () => {
    const served = await serve();
    const { paths, components } = (await served.get('/api/v1/openapi.json')).json;
    const inlined = (schema: object) =>
      JSON.parse(JSON.stringify(schema), (_key, value) =>
        value?.$ref ? inlined(components.schemas[value.$ref.split('/').at(-1)]) : value,
      );
    const resolved = (schema: object) => z.fromJSONSchema(inlined(schema));
    const bodies: Record<string, object> = {
      startRollout: { ...REQUEST, id: 'r' },
      startRelease: { service: 'checkout', images: REQUEST.images, id: 'r' },
      rejectRelease: { reason: 'why' },
      lock: { reason: 'why', for: '1h' },
      block: { image: 'web:2', reason: 'why' },
    };
    const queries = { unblock: '?image=web:2', getPipeline: '?service=shop', listReleaseRollouts: '?stage=prod' };
    const called: string[] = [];
    for (const [path, methods] of Object.entries<any>(paths)) {
      for (const [method, { operationId, requestBody, responses }] of Object.entries<any>(methods)) {
        const body = bodies[operationId];
        if (body) resolved(requestBody.content['application/json'].schema).parse(body);
        const url = path.replace('{id}', 'r') + (queries[operationId] ?? '');
        const { code, json } = await served.call(method.toUpperCase(), url, body, BEARER);
        // No credential of this worker may approve.
        assert.equal(code === 401, /^(approve|reject)/.test(operationId), operationId);
        resolved(responses[code === 401 ? '4XX' : code].content['application/json'].schema).parse(json);
        called.push(operationId);
      }
    }
    assert.equal(called.length, routedOperations(OPERATIONS).length);
  });

  it('has every field of the type that each handler returns', async () => {
    const document = await openApiDocument();
    /** In the notation of `fieldsOfHandlerResults`. */
    function fieldsOf(schema, prefix = ''): string[] {
      if (schema.$ref) return fieldsOf(document.components.schemas[schema.$ref.split('/').at(-1)], prefix);
      const parts = [schema.items ?? [], schema.anyOf ?? [], schema.oneOf ?? []].flat();
      return [
        ...parts.flatMap((part) => fieldsOf(part, prefix)),
        ...Object.entries(schema.properties ?? {}).flatMap(([name, field]) => [
          prefix + name,
          ...fieldsOf(field, `${prefix}${name}.`),
        ]),
      ];
    }
    const returned = fieldsOfHandlerResults();
    assert.ok(['unverified', 'rollback.reason.evidence.logs'].every((field) => returned.list.includes(field)));
    for (const [name, { route }] of routedOperations(OPERATIONS)) {
      const { responses } = entriesOf(document).find(({ operationId }) => operationId === (route.operationId ?? name));
      const documented = fieldsOf(responses[route.status ?? 200].content['application/json'].schema);
      const missing = returned[name].filter((field) => !documented.includes(field));
      assert.deepEqual(missing, [], `The output schema of ${name} lacks ${missing.join(', ')}.`);
    }
  });

  it('keeps the names that clients were generated from', async () => {
    const document = await openApiDocument();
    const names = [
      ...entriesOf(document).map(({ operationId }) => operationId),
      ...Object.keys(document.components.schemas),
    ];
    const released =
      'startRollout listRollouts getRollout cancelRollout listApps listLocks lock unlock listCompositions App Lock Problem Rollout';
    assert.deepEqual(
      released.split(' ').filter((name) => !names.includes(name)),
      [],
    );
  });

  it('leaves answers open to new fields, closes bodies, and says which body is optional', async () => {
    const { paths, components } = await openApiDocument();
    const [start, cancel] = ['', '/{id}/cancel'].map((path) => paths[`/api/v1/rollouts${path}`].post.requestBody);
    assert.doesNotMatch(JSON.stringify(components.schemas), /additionalProperties|Input/);
    assert.equal(start.content['application/json'].schema.additionalProperties, false);
    assert.deepEqual([start.required, cancel.required], [true, false]);
  });
});
