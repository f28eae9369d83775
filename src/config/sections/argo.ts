// The `argo` section: the Argo CDs beside the default one.
import { resolve } from 'node:path';
import { z } from 'zod';
import type { NamedArgoSettings } from '../../argo/settings.js';
import { ARGO_NAME, DEFAULT_ARGO_LABEL, DEFAULT_ARGO_NAMESPACE } from '../../domain/common/app-id.js';
import { messageOf } from '../../domain/common/errors.js';
import { connectKube } from '../../kube/client.js';
import { parseContext } from '../context.js';
import { publicFile, refuse, secret, secretInFile, uniqueNames, WHEN_VALID } from '../fields.js';
import { readSmallFile } from '../read-file.js';

const API_KEYS = ['token', 'ca', 'skipTlsVerify'] as const;
const KUBERNETES_KEYS = ['context'] as const;

const label = z.string().regex(ARGO_NAME, 'must be 1 to 63 lower-case letters, digits or "-", and not start with "-".');

// No message quotes the URL, which may hold a password.
const httpUrl = z
  .string()
  .refine((url) => /^https?:\/\/[^@?#\s]+$/.test(url) && URL.canParse(url), {
    error: 'must be an http:// or https:// URL, without credentials or a query.',
  })
  .transform((url) => url.replace(/\/+$/, ''));

const entryFields = z.strictObject({
  name: label
    .refine((name) => name !== DEFAULT_ARGO_LABEL, 'is taken by the Argo CD that the variables set: choose another.')
    .describe('Its apps are NAME:app. The ledger, locks and commits record it, so keep it as it is.'),
  url: httpUrl.optional().describe("Argo CD's address, to reach it through its REST API."),
  token: secret.optional().describe('With url: the token of an Argo CD account.'),
  ca: publicFile.optional().describe('With url: the only certificate authorities to trust, as PEM.'),
  skipTlsVerify: z.boolean().optional().describe('With url: accept any certificate.'),
  kubeconfig: z.string().min(1).optional().describe("A kubeconfig's path, to reach it through Kubernetes."),
  context: z.string().min(1).optional().describe('With kubeconfig: a context other than the current one.'),
  namespace: label.default(DEFAULT_ARGO_NAMESPACE).describe('The namespace that it is installed in.'),
  uiUrl: httpUrl.optional().describe('Its web UI, for links. The default is url.'),
});

type Entry = z.output<typeof entryFields>;

/** For a transform to return in the place of its value. */
function refusal(context: z.RefinementCtx, key: string, message: string): never {
  refuse(context, [key], message);
  return z.NEVER;
}

function refuseKeys(entry: Entry, keys: readonly (keyof Entry)[], transport: string, context: z.RefinementCtx): void {
  for (const key of keys) if (entry[key] !== undefined) refuse(context, [key], `does not go with ${transport}.`);
}

function apiAccess(entry: Entry, url: string, context: z.RefinementCtx): NamedArgoSettings['access'] {
  const { token, ca, skipTlsVerify = false } = entry;
  refuseKeys(entry, KUBERNETES_KEYS, 'url', context);
  if (!token) return refusal(context, 'url', 'needs token beside it.');
  if (ca && skipTlsVerify) return refusal(context, 'ca', 'has no effect with skipTlsVerify: keep one of the two.');
  return { kind: 'api', url, token, skipTlsVerify, ca: ca && (ca.kind === 'path' ? secretInFile(ca.path) : ca.read) };
}

function kubernetesAccess(entry: Entry, path: string, context: z.RefinementCtx): NamedArgoSettings['access'] {
  const { directory, env } = parseContext();
  const access = { kind: 'kubernetes', kubeconfig: resolve(directory, path), context: entry.context } as const;
  refuseKeys(entry, API_KEYS, 'kubeconfig', context);
  try {
    readSmallFile(access.kubeconfig);
  } catch (error) {
    // What is not a path may be the kubeconfig itself, with its credentials.
    const shown = /^[^\s{]{1,300}$/.test(path) ? access.kubeconfig : 'a file';
    return refusal(context, 'kubeconfig', `names ${shown}, which ${messageOf(error)}`);
  }
  try {
    connectKube({ ...access, env });
  } catch (error) {
    return refusal(context, 'kubeconfig', `cannot be used. ${messageOf(error)}`);
  }
  return access;
}

function accessOf(entry: Entry, context: z.RefinementCtx): NamedArgoSettings['access'] {
  const { url, kubeconfig } = entry;
  if (url && kubeconfig) return refusal(context, 'kubeconfig', 'does not go with url: keep one of the two.');
  if (url) return apiAccess(entry, url, context);
  if (kubeconfig) return kubernetesAccess(entry, kubeconfig, context);
  context.addIssue('needs either url and token, or kubeconfig.');
  return z.NEVER;
}

const entry = entryFields.transform((fields, context): NamedArgoSettings => {
  const { name, namespace, url, uiUrl = url } = fields;
  return { name, namespace, uiUrl, access: accessOf(fields, context) };
});

/** Each costs the worker a cache of its apps, and up to a dozen watches. */
const MAX_ENTRIES = 200;

export const argoSection = z
  .array(entry)
  .max(MAX_ENTRIES, `may list at most ${MAX_ENTRIES} Argo CDs.`)
  .superRefine(uniqueNames('argo', 'give each Argo CD a name of its own'), WHEN_VALID)
  .default([])
  .describe('More Argo CDs, beside the default one that the variables set.');
