// Where the API of a repository's forge is, and what it calls the repository.
import type { Secret } from '../domain/common/secret.js';
import type { Remote } from './remote.js';

export const FORGE_TYPES = ['github', 'gitlab', 'gitea'] as const;
export type ForgeType = (typeof FORGE_TYPES)[number];

export const MERGE_METHODS = ['merge', 'squash', 'rebase'] as const;
export type MergeMethod = (typeof MERGE_METHODS)[number];

export interface ForgeSettings {
  type: ForgeType;
  /** The root of the API, without a final slash. */
  api?: string;
  token?: Secret;
  mergeMethod?: MergeMethod;
}

export interface ForgeAddress {
  /** The root of the API, without a final slash. */
  api: string;
  /** The owner, or the groups, and then the name. Each is encoded for a URL. */
  path: string[];
}

/** The hosts that offer SSH on port 443. */
const WEB_HOST_OF = new Map([
  ['ssh.github.com', 'github.com'],
  ['altssh.gitlab.com', 'gitlab.com'],
]);

/** Undefined if the URL names no repository within an owner. */
export function forgeAddress(remote: Remote, { type, api }: ForgeSettings): ForgeAddress | undefined {
  const segments = remote.path.map((segment, i) =>
    i === remote.path.length - 1 ? segment.replace(/\.git$/, '') : segment,
  );
  // Only GitLab nests groups. On the others, what stands before the owner is the sub-path of the installation.
  const start = type === 'gitlab' ? gitLabSubPathLength(remote, api) : Math.max(0, segments.length - 2);
  const path = segments.slice(start).map((segment) => segment.replace(/[^%]+/g, encodeURIComponent));
  if (path.length < 2) return undefined;
  return { api: api ?? defaultApi(type, remote, segments.slice(0, start)), path };
}

/** The sub-path is what stands before `api/v4` in `api`. An SSH URL does not have it. */
function gitLabSubPathLength({ protocol, path }: Remote, api: string | undefined): number {
  if (!api || protocol === 'ssh') return 0;
  const subPath = new URL(api).pathname.split('/').filter(Boolean).slice(0, -2);
  return subPath.every((segment, i) => segment === path[i]) ? subPath.length : 0;
}

function defaultApi(type: ForgeType, remote: Remote, subPath: string[]): string {
  const isSsh = remote.protocol === 'ssh';
  // An SSH port says nothing of where the API is.
  const sshHost = remote.host.replace(/:\d+$/, '');
  const host = isSsh ? (WEB_HOST_OF.get(sshHost) ?? sshHost) : remote.host;
  if (type === 'github' && /^(www\.)?github\.com$/.test(host)) return 'https://api.github.com';
  if (type === 'github' && host.endsWith('.ghe.com')) return `https://api.${host}`;
  const site = isSsh ? `https://${host}` : [`${remote.protocol}://${host}`, ...subPath].join('/');
  return `${site}/api/${{ github: 'v3', gitlab: 'v4', gitea: 'v1' }[type]}`;
}
