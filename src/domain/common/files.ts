export const MAX_FILE_BYTES = 5 * 1024 * 1024;

/** For a message about a repository that slipway may not use: the two places that allow one. */
export const REPOSITORY_SETTINGS = "the worker's SLIPWAY_GIT_URL, or the repositories of its configuration file";

/**
 * A repository's files at one commit. Paths start at its root, without a leading slash; '' is the root.
 * Symlinks are followed. One that leaves the repository, a path that does, and a file over `MAX_FILE_BYTES` throw a `Refusal`.
 */
export interface Files {
  read(path: string): Promise<Buffer | undefined>;
  /** Empty if there is no such directory. */
  list(directory: string): Promise<{ name: string; isDirectory: boolean }[]>;
  /** The path with every symlink resolved; its last parts need not exist. */
  realPath(path: string): Promise<string>;
  /** Set only if the files are exactly this tree. Files with an edit laid over them have none. */
  tree?: GitTree;
}

/** Git's own record of the files, by which two commits are compared without reading any. */
export interface GitTree {
  id: string;
  /** Of this tree or of one below it. `mode` is git's, in octal and without a leading zero. */
  entriesOf(id: string): Promise<readonly { name: string; mode: string; id: string }[]>;
}

/** Opens any repository at any revision. Undefined for a repository that slipway may not use. */
export type OpenFiles = (repoURL: string, revision: string) => Promise<Files | undefined>;

/** `branch` may be `HEAD`, for the repository's default branch. */
export interface Target {
  repoURL: string;
  branch: string;
}

export interface FileChange {
  /** A real path. */
  path: string;
  /** Undefined for a new file. */
  before?: Buffer;
  after: Buffer;
}

export const isCommitId = (revision: string): boolean => /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(revision);

/** `host/path` of a git URL, alike for its HTTPS, SSH and scp forms, with or without `.git`. */
export function repositoryKey(url: string): string {
  const located = url.includes('://') ? url.replace(/^[a-z+]+:\/\//i, '') : url.replace(':', '/');
  return located
    .replace(/^[^/]*@/, '')
    .replace(/^([^/]*):(22|80|443)\//, '$1/')
    .replace(/\/{2,}/g, '/')
    .replace(/(\.git)?\/?$/, '')
    .toLowerCase();
}

/** A URL fit for a message: without a password or token. */
export function withoutCredentials(url: string): string {
  return url.replace(/^(https?:\/\/)[^/]*@/i, '$1').replace(/^([a-z+]+:\/\/[^/:]*):[^/]*@/i, '$1@');
}

/** A source's revision without `refs/heads/`. Argo CD takes an empty one for `HEAD`. */
export const branchName = (revision = ''): string => revision.replace(/^refs\/heads\//, '') || 'HEAD';
