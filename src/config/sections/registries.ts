// The `registries` section: which image registries slipway asks, and the credentials of each.
import { z } from 'zod';
import { parseImage } from '../../domain/common/image.js';
import { registryOf } from '../../domain/rollout/image-lookup.js';
import type { RegistryCredentials, RegistryEntry } from '../../registry/types.js';
import { refuse, secret, WHEN_VALID } from '../fields.js';

const DOCKER_HUB_URL = 'https://registry-1.docker.io';

/** A name with neither a dot nor a port is an account on Docker Hub, and no host. */
function isRegistryHost(text: string): boolean {
  const looksLikeHost = /[.:]/.test(text) || text === 'localhost';
  return (
    looksLikeHost && !text.includes('/') && parseImage(`${text}/image`) !== undefined && URL.canParse(`https://${text}`)
  );
}

function isEndpoint(text: string): boolean {
  return /^https?:\/\/[^\s@?#]+$/i.test(text) && URL.canParse(text);
}

const entryFields = z.strictObject({
  host: z
    .string()
    .refine(isRegistryHost, 'must be a host as images name it, such as ghcr.io, with no scheme or path.')
    .describe('As images name it, such as ghcr.io or registry.example.com:5000. Docker Hub is docker.io.'),
  url: z
    .string()
    .refine(isEndpoint, 'must be an http:// or https:// URL, with no credentials or query.')
    .optional()
    .describe('Where to ask, if not at https://HOST.'),
  username: z
    .string()
    .regex(/^[^:\r\n]+$/, 'must be one line, without a colon.')
    .optional(),
  password: secret.optional().describe('A password or token.'),
  helper: z
    .string()
    .regex(/^(?!docker-credential-)\w[\w.-]*$/, 'must be the name after "docker-credential-", such as ecr-login.')
    .optional()
    .describe(
      'A Docker credential helper, in place of username and password: ecr-login runs docker-credential-ecr-login.',
    ),
});
type EntryFields = z.output<typeof entryFields>;

function refuseUnusedKeys({ username, password, helper }: EntryFields, context: z.RefinementCtx): void {
  if (helper && (username ?? password))
    refuse(context, ['helper'], 'takes the place of username and password: keep one of the two.');
  else if (username && !password) refuse(context, ['username'], 'needs password beside it.');
  else if (password && !username) refuse(context, ['password'], 'needs username beside it.');
}

function credentialsOf({ username, password, helper }: EntryFields): RegistryCredentials {
  if (helper) return { kind: 'helper', name: helper };
  return username && password ? { kind: 'password', username, password } : { kind: 'none' };
}

function entryOf(fields: EntryFields): RegistryEntry {
  const host = registryOf(`${fields.host}/image`);
  const usualUrl = host === 'docker.io' ? DOCKER_HUB_URL : `https://${host}`;
  return { host, url: fields.url?.replace(/(\/v2)?\/*$/, '') ?? usualUrl, credentials: credentialsOf(fields) };
}

function refuseRepeatedHosts(entries: RegistryEntry[], context: z.RefinementCtx): void {
  for (const [index, { host }] of entries.entries()) {
    const first = entries.findIndex((other) => other.host === host);
    if (first === index) continue;
    const message = `is the same as that of registries[${first}]: keep one of the two.`;
    refuse(context, [index, 'host'], message);
  }
}

export const registriesSection = z
  .array(entryFields.superRefine(refuseUnusedKeys, WHEN_VALID).transform(entryOf))
  .superRefine(refuseRepeatedHosts, WHEN_VALID)
  .default([])
  .describe('The registries in which slipway looks up an image before it writes it. No other is asked.');
