// The mirrors on disk. Each belongs to one process, so no lock file is ever shared, and none lives longer than a week.
import { createHash, randomBytes } from 'node:crypto';
import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { HOUR } from '../domain/common/duration.js';
import { LAUNCHER } from './command.js';
import { type GitObject, looseForm } from './objects.js';
import type { Remote } from './remote.js';
import { ASKPASS } from './transport.js';

/** Starting afresh makes a mirror shallow again, which bounds its size. */
const LIFETIME = 7 * 24 * HOUR;
const NAME = /^(?<repository>[\w-]+)\.(?<expires>\d+)\.(?<owner>\d+)\.[0-9a-f]+\.git$/;

// unpackLimit: a kept pack appears whole or not at all, and reports progress while it arrives.
const CONFIG = `[core]
repositoryformatversion = 0
bare = true
hooksPath = /dev/null
[http]
followRedirects = false
[protocol]
version = 2
[fetch]
unpackLimit = 1
[repack]
writeBitmaps = false
`;

export interface Folder {
  path: string;
  /** Epoch milliseconds. */
  expires: number;
}

function labelOf({ url, path }: Remote): string {
  const name = (path.at(-1) ?? '').replace(/\.git$/, '').replace(/\W+/g, '-');
  return `${name.slice(0, 40)}-${createHash('sha256').update(url).digest('hex').slice(0, 16)}`;
}

function ownFolder(root: string, remote: Remote, expires: number): Folder {
  const name = [labelOf(remote), expires, process.pid, randomBytes(4).toString('hex'), 'git'].join('.');
  return { path: join(root, name), expires };
}

async function listFolders(root: string): Promise<(Folder & { repository?: string; owner: number })[]> {
  const names = await readdir(root).catch(() => []);
  return names.flatMap((name) => {
    const parts = NAME.exec(name)?.groups;
    if (!parts) return [];
    const { repository, expires, owner } = parts;
    return { path: join(root, name), repository, expires: Number(expires), owner: Number(owner) };
  });
}

function isAnotherProcess(pid: number): boolean {
  try {
    // In a container the last worker had the id that this one has.
    return pid !== process.pid && process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

async function writeSettings({ path }: Folder): Promise<void> {
  await Promise.all([
    writeFile(join(path, 'HEAD'), 'ref: refs/heads/none\n'),
    writeFile(join(path, 'config'), CONFIG),
    writeFile(join(path, LAUNCHER.name), LAUNCHER.text),
    writeFile(join(path, ASKPASS.name), ASKPASS.text, { mode: 0o700 }),
  ]);
}

export async function createFolder(root: string, remote: Remote): Promise<Folder> {
  const folder = ownFolder(root, remote, Date.now() + LIFETIME);
  for (const part of ['objects', 'refs']) await mkdir(join(folder.path, part), { recursive: true, mode: 0o700 });
  await writeSettings(folder);
  return folder;
}

/** Takes over a mirror that an ended process left. Should its owner live after all, that one just makes another. */
export async function adoptFolder(root: string, remote: Remote): Promise<Folder | undefined> {
  const left = (await listFolders(root)).find(
    ({ repository, owner, expires }) =>
      repository === labelOf(remote) && expires > Date.now() && !isAnotherProcess(owner),
  );
  if (!left) return undefined;
  const folder = ownFolder(root, remote, left.expires);
  try {
    await rename(left.path, folder.path);
    await writeSettings(folder);
    return folder;
  } catch {
    return undefined;
  }
}

/** By way of a temporary name, since a repack may be reading the folder. */
export async function writeObject({ path }: Folder, id: string, object: GitObject): Promise<void> {
  const shard = join(path, 'objects', id.slice(0, 2));
  const temporary = join(shard, `tmp_obj_${randomBytes(6).toString('hex')}`);
  // It may exist already. If it cannot be made, the write says why.
  await mkdir(shard).catch(() => undefined);
  await writeFile(temporary, looseForm(object));
  await rename(temporary, join(shard, id.slice(2)));
}

/** What cannot be removed now is tried again by `removeExpired`. */
export async function removeFolder({ path }: Folder): Promise<void> {
  await rm(path, { recursive: true, force: true, maxRetries: 2 }).catch(() => undefined);
}

/** The hour lets an owner finish what it began just before the end. */
export async function removeExpired(root: string): Promise<void> {
  for (const folder of await listFolders(root)) if (folder.expires + HOUR < Date.now()) await removeFolder(folder);
}
