// What `slipway login` keeps: one file for each worker's URL, which only its owner can read.
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { messageOf, UsageError } from '../domain/common/errors.js';
import type { Env } from './types.js';

/** Every spelling of one URL gives the same file. */
export function loginPath(workerUrl: string, env: Env): string {
  const name = encodeURIComponent(new URL(workerUrl).href.replace(/\/+$/, ''));
  return join(env.XDG_CONFIG_HOME || join(env.HOME || homedir(), '.config'), 'slipway', 'logins', name);
}

/** Undefined if there is none, or no home directory that could have one, as in many containers. */
export async function readLogin(workerUrl: string, env: Env): Promise<string | undefined> {
  try {
    return await readFile(loginPath(workerUrl, env), 'utf8');
  } catch {
    return undefined;
  }
}

export async function storeLogin(workerUrl: string, env: Env, token: string): Promise<void> {
  const path = loginPath(workerUrl, env);
  // A new file has the mode whatever the old one had, and a command that runs meanwhile never reads half of it.
  const draft = `${path}.${process.pid}.${Date.now()}`;
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(draft, `${token}\n`, { mode: 0o600, flag: 'wx' });
    await rename(draft, path);
  } catch (error) {
    throw new UsageError(`Cannot store the login (${messageOf(error)}): set XDG_CONFIG_HOME to a folder of yours.`);
  }
}

/** Says whether there was one. */
export async function removeLogin(workerUrl: string, env: Env): Promise<boolean> {
  const existed = (await readLogin(workerUrl, env)) !== undefined;
  await rm(loginPath(workerUrl, env), { force: true });
  return existed;
}
