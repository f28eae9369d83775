import { z } from 'zod';
import { isOidcCaller, PERMISSIONS } from '../../auth/caller.js';
import { defineOperation } from '../operation.js';
import * as schemas from '../schemas.js';

const identity = z
  .object({
    kind: z.enum(['anonymous', 'deploy-token', 'jwt', 'issuer', 'login', 'temporal']),
    subject: z.string().describe('The name that the credential proves.').optional(),
    name: z.string().describe("The person's user name at the provider.").optional(),
    expiresAt: z.string().optional(),
    rejection: z.string().describe('Why the credential that was sent is no good.').optional(),
    grants: z.array(z.object({ allow: z.array(z.enum(PERMISSIONS)), apps: z.array(z.string()) })),
  })
  .meta({ id: 'Identity' });

export const whoamiOperations = {
  whoami: defineOperation({
    summary: 'Who the caller is, and what it may do',
    route: { method: 'GET', path: '/api/v1/whoami' },
    input: schemas.noInput,
    output: identity,
    permission: 'public',
    async handle(_input, { caller }) {
      if (caller.kind === 'anonymous' && caller.outage) throw caller.outage;
      return {
        kind: caller.kind,
        subject: caller.subject,
        ...(isOidcCaller(caller) && { name: caller.name, expiresAt: caller.expiresAt }),
        ...(caller.kind === 'anonymous' && { rejection: caller.rejection }),
        grants: caller.grants.map(({ allow, apps, patterns = [] }) => ({
          allow: [...allow],
          apps: apps === 'all' ? ['*'] : patterns,
        })),
      };
    },
  }),
};
