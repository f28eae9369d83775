// The `repositories` section: which repositories slipway may use, and the credentials of each.
import { z } from 'zod';
import type { RepositoryEntry } from '../../git/credentials.js';
import { FORGE_TYPES, MERGE_METHODS } from '../../git/forge-address.js';
import { isSamePrefix, NOT_A_PREFIX, parseRemote, type Remote } from '../../git/remote.js';
import { publicFile, refuse, secret, secretFile, WHEN_VALID } from '../fields.js';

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

const apiRoot = z.string().transform((text, context) => {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname)
    return url.href.replace(/\/+$/, '');
  context.addIssue('must be a URL such as https://git.example.com/api/v4, without credentials or a query.');
  return z.NEVER;
});

const forge = z.strictObject({
  type: z.enum(FORGE_TYPES).describe('Forgejo is "gitea".'),
  api: apiRoot.optional().describe('The root of the API, where it does not follow from url.'),
  token: secret.optional().describe("The API's token. The default is password, or the GitHub App's token."),
  mergeMethod: z.enum(MERGE_METHODS).optional().describe('The default is one that the repository allows.'),
});

const APP_ID_FORMS = "must be the app's id, which is a number, or its client id.";

const githubApp = z.strictObject({
  id: z.union([z.int().positive(), z.string().regex(/^[\w.]{1,40}$/, APP_ID_FORMS)], { error: APP_ID_FORMS }),
  privateKey: secret.describe("The .pem file from the app's settings."),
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
  forge: forge.optional().describe('For pull requests, and for doctor to know a protected branch.'),
  githubApp: githubApp.optional().describe("In place of a password: for git over HTTPS, and for GitHub's API."),
});

function refuseUnusedKeys(entry: z.output<typeof entryFields>, context: z.RefinementCtx): void {
  const { protocol } = entry.url;
  const usable = KEYS_OF_PROTOCOL[protocol];
  const advice = usable.length > 0 ? `which takes ${usable.join(', ')}` : 'which takes no credentials';
  for (const key of [...HTTP_KEYS, ...SSH_KEYS]) {
    if (entry[key] && !usable.includes(key))
      refuse(context, [key], `does not go with this ${protocol} URL, ${advice}.`);
  }
  for (const [key, needed] of NEEDS) {
    if (entry[key] && usable.includes(key) && !entry[needed]) refuse(context, [key], `needs ${needed} beside it.`);
  }
}

function refuseUnusableForge(entry: z.output<typeof entryFields>, context: z.RefinementCtx): void {
  const { url, forge, githubApp, password } = entry;
  if (githubApp && password) refuse(context, ['githubApp'], 'takes the place of password: keep one of the two.');
  if (githubApp && url.protocol === 'file') refuse(context, ['githubApp'], 'does not go with this file URL.');
  if (!forge) return;
  if (githubApp && forge.type !== 'github') refuse(context, ['githubApp'], `does not go with a ${forge.type} forge.`);
  if (!forge.token && !password && !githubApp)
    refuse(
      context,
      ['forge'],
      `needs a token for the API: give it token${url.protocol.startsWith('http') ? ', or set password' : ''}.`,
    );
  if (!forge.api && url.protocol === 'file') refuse(context, ['forge'], 'needs api with this file URL.');
  if (forge.type === 'gitlab' && forge.mergeMethod === 'rebase')
    refuse(
      context,
      ['forge', 'mergeMethod'],
      "must be merge or squash: on GitLab, the project's own settings choose a rebase.",
    );
}

function toEntry({ url, ...settings }: z.output<typeof entryFields>): RepositoryEntry {
  const impliedForge = settings.githubApp && { forge: { type: 'github' as const } };
  return { ...impliedForge, ...settings, prefix: url, origin: 'file' };
}

function refuseRepeatedUrls(entries: RepositoryEntry[], context: z.RefinementCtx): void {
  for (const [index, { prefix }] of entries.entries()) {
    const first = entries.findIndex((other) => isSamePrefix(other.prefix, prefix));
    if (first === index) continue;
    const message = `is the same as that of repositories[${first}]: keep one of the two.`;
    refuse(context, [index, 'url'], message);
  }
}

const entry = entryFields
  .superRefine(refuseUnusedKeys, WHEN_VALID)
  .superRefine(refuseUnusableForge, WHEN_VALID)
  .transform(toEntry);

export const repositoriesSection = z
  .array(entry)
  .superRefine(refuseRepeatedUrls, WHEN_VALID)
  .default([])
  .describe('The repositories that slipway may use, beside those of SLIPWAY_GIT_URL.');
