// The mirrors on disk. Each belongs to one process, so no lock file is ever shared, and none lives longer than a week.
import { createHash, randomBytes } from 'node:crypto';
import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { HOUR } from '../domain/common/duration.js';
import { createGit } from './local-command.js';
import { ASKPASS } from './login-environment.js';
import { encodeLooseObject, type GitObject } from './objects.js';
import { LAUNCHER } from './process-group.js';
import type { Remote } from './remote.js';

/** Starting afresh makes a mirror shallow again, which bounds its size. */
const LIFETIME = 7 * 24 * HOUR;
const FOLDER_NAME = /^(?<repository>[\w-]+)\.(?<expires>\d+)\.(?<owner>\d+)\.[0-9a-f]+\.git$/;

/** No template is copied. The formats are those that slipway itself reads and writes, whatever git's defaults are. */
const INIT_ENV = { GIT_TEMPLATE_DIR: '', GIT_DEFAULT_HASH: 'sha1', GIT_DEFAULT_REF_FORMAT: 'files' };

export interface Folder {
  path: string;
  /** Epoch milliseconds. */
  expires: number;
}

function repositoryLabel({ url, path }: Remote): string {
  const name = (path.at(-1) ?? '').replace(/\.git$/, '').replace(/\W+/g, '-');
  return `${name.slice(0, 40)}-${createHash('sha256').update(url).digest('hex').slice(0, 16)}`;
}

function nameFolder(root: string, remote: Remote, expires: number): Folder {
  const name = [repositoryLabel(remote), expires, process.pid, randomBytes(4).toString('hex'), 'git'].join('.');
  return { path: join(root, name), expires };
}

async function listFolders(root: string): Promise<(Folder & { repository?: string; owner: number })[]> {
  const names = await readdir(root).catch(() => []);
  return names.flatMap((name) => {
    const parts = FOLDER_NAME.exec(name)?.groups;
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

async function writeScripts({ path }: Folder): Promise<void> {
  await Promise.all([
    writeFile(join(path, LAUNCHER.name), LAUNCHER.text),
    writeFile(join(path, ASKPASS.name), ASKPASS.text, { mode: 0o700 }),
  ]);
}

export async function createFolder(root: string, remote: Remote): Promise<Folder> {
  const folder = nameFolder(root, remote, Date.now() + LIFETIME);
  await mkdir(folder.path, { recursive: true, mode: 0o700 });
  try {
    // Not a clone: a mirror fetches each ref when it is first asked for.
    await createGit(folder.path, {}, INIT_ENV).init(true);
    await writeScripts(folder);
    return folder;
  } catch (error) {
    await removeFolder(folder);
    throw error;
  }
}

/** Takes over a mirror that an ended process left. If that process is alive after all, it makes a new one. */
export async function adoptFolder(root: string, remote: Remote): Promise<Folder | undefined> {
  const orphan = (await listFolders(root)).find(
    ({ repository, owner, expires }) =>
      repository === repositoryLabel(remote) && expires > Date.now() && !isAnotherProcess(owner),
  );
  if (!orphan) return undefined;
  const folder = nameFolder(root, remote, orphan.expires);
  try {
    await rename(orphan.path, folder.path);
    await writeScripts(folder);
    return folder;
  } catch {
    return undefined;
  }
}

/** Writes under a temporary name first, since a repack may be reading the folder. */
export async function writeObject({ path }: Folder, id: string, object: GitObject): Promise<void> {
  const shard = join(path, 'objects', id.slice(0, 2));
  const temporary = join(shard, `tmp_obj_${randomBytes(6).toString('hex')}`);
  // It may exist already. If it cannot be made, the write says why.
  await mkdir(shard).catch(() => undefined);
  await writeFile(temporary, await encodeLooseObject(object));
  await rename(temporary, join(shard, id.slice(2)));
}

/** What cannot be removed now is tried again by `removeExpired`. */
export async function removeFolder({ path }: Folder): Promise<void> {
  await rm(path, { recursive: true, force: true, maxRetries: 2 }).catch(() => undefined);
}

/** Waits an hour past the expiry, so that the owner can finish what it began just before. */
export async function removeExpired(root: string): Promise<void> {
  for (const folder of await listFolders(root)) if (folder.expires + HOUR < Date.now()) await removeFolder(folder);
}
