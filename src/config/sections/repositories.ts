// The `repositories` section: which repositories slipway may use, and the credentials of each.
import { z } from 'zod';
import { secret } from '../fields.js';

const repository = z.strictObject({
  url: z.string().describe('A repository, or a prefix of several by whole path segments. The longest prefix wins.'),
  username: z.string().min(1).optional().describe('For HTTPS. The default is "git".'),
  password: secret.optional().describe('For HTTPS: a password or token.'),
  sshKey: secret.optional().describe('For SSH: a private key.'),
  sshKeyPassphrase: secret.optional().describe('For SSH: the passphrase of sshKey.'),
  knownHosts: z
    .union([z.string().min(1), secret])
    .optional()
    .describe("For SSH: the server's host keys."),
});

export const repositoriesSection = z.array(repository).default([]).describe('The repositories that slipway may use.');
