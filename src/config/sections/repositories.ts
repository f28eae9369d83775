// The `repositories` section: which repositories slipway may use, and the credentials of each.
import { z } from 'zod';
import type { RepositoryEntry } from '../../git/credentials.js';
import { isSamePrefix, NOT_A_PREFIX, parseRemote, type Remote } from '../../git/remote.js';
import { publicFile, secret, secretFile, WHEN_VALID } from '../fields.js';

const HTTP_KEYS = ['username', 'password'] as const;
const SSH_KEYS = ['sshKey', 'sshKeyPassphrase', 'knownHosts'] as const;

const KEYS_OF_PROTOCOL: Record<Remote['protocol'], readonly string[]> = {
  http: HTTP_KEYS,
  https: HTTP_KEYS,
  ssh: SSH_KEYS,
  file: [],
};

/** Each key that has no effect without another. */
const NEEDS = [
  ['username', 'password'],
  ['sshKeyPassphrase', 'sshKey'],
] as const;

// No message quotes the URL, which may hold a password.
const urlPrefix = z.string().transform((url, context) => {
  if (/^https?:\/\/[^/]*@/i.test(url)) context.addIssue('must not hold credentials: use username and password.');
  const prefix = parseRemote(url.trim());
  if (!prefix) context.addIssue(NOT_A_PREFIX);
  return prefix ?? z.NEVER;
});

const entryFields = z.strictObject({
  url: urlPrefix.describe('A repository, or a prefix of several by whole path segments. The longest prefix wins.'),
  username: z
    .string()
    .regex(/^[^:\r\n]+$/, 'must be one line, without a colon.')
    .optional()
    .describe('For HTTPS. The default is "git".'),
  password: secret.optional().describe('For HTTPS: a password or token.'),
  sshKey: secretFile.optional().describe('For SSH: a private key.'),
  sshKeyPassphrase: secret.optional().describe('For SSH: the passphrase of sshKey.'),
  knownHosts: publicFile.optional().describe("For SSH: the server's host keys."),
  signingKey: secretFile.optional().describe('An SSH private key without a passphrase, which signs the commits.'),
});

function refuseUnusedKeys(entry: z.output<typeof entryFields>, context: z.RefinementCtx): void {
  const refuse = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
  const { protocol } = entry.url;
  const usable = KEYS_OF_PROTOCOL[protocol];
  const advice = usable.length > 0 ? `which takes ${usable.join(', ')}` : 'which takes no credentials';
  for (const key of [...HTTP_KEYS, ...SSH_KEYS]) {
    if (entry[key] && !usable.includes(key)) refuse(key, `does not go with this ${protocol} URL, ${advice}.`);
  }
  for (const [key, needed] of NEEDS) {
    if (entry[key] && usable.includes(key) && !entry[needed]) refuse(key, `needs ${needed} beside it.`);
  }
}

function refuseRepeatedUrls(entries: RepositoryEntry[], context: z.RefinementCtx): void {
  for (const [index, { prefix }] of entries.entries()) {
    const first = entries.findIndex((other) => isSamePrefix(other.prefix, prefix));
    if (first === index) continue;
    const message = `is the same as that of repositories[${first}]: keep one of the two.`;
    context.addIssue({ code: 'custom', path: [index, 'url'], message });
  }
}

const entry = entryFields
  .superRefine(refuseUnusedKeys, WHEN_VALID)
  .transform(({ url, ...credentials }): RepositoryEntry => ({ ...credentials, prefix: url, origin: 'file' }));

export const repositoriesSection = z
  .array(entry)
  .superRefine(refuseRepeatedUrls, WHEN_VALID)
  .default([])
  .describe('The repositories that slipway may use, beside those of SLIPWAY_GIT_URL.');
