// Values that a browser or the CLI keeps for the workers, and can neither read nor change.
// The key comes from the login's client secret, so every worker has it, and none stores anything.
import { hkdfSync } from 'node:crypto';
import { compactDecrypt, CompactEncrypt } from 'jose';
import type { LoginConfig } from './settings.js';

/** Each has a key of its own, so that no value can pass for another. */
export type Purpose = 'pending-login' | 'hand-over' | 'browser-session' | 'cli-session';

export interface Expiring {
  /** In milliseconds since 1970. Whoever unseals the value checks it. */
  expiresAt: number;
}

const HEADER = { alg: 'dir', enc: 'A256GCM' };

async function keyFor({ issuer, clientId, clientSecret }: LoginConfig, purpose: Purpose): Promise<Uint8Array> {
  const secret = await clientSecret();
  // With no secret, anyone could work out the key.
  if (!secret) throw new Error('auth.login.clientSecret is empty.');
  return new Uint8Array(hkdfSync('sha256', secret, JSON.stringify([issuer, clientId]), `slipway ${purpose}`, 32));
}

export async function seal<T extends Expiring>(login: LoginConfig, purpose: Purpose, value: T): Promise<string> {
  const bytes = Buffer.from(JSON.stringify(value));
  return new CompactEncrypt(bytes).setProtectedHeader(HEADER).encrypt(await keyFor(login, purpose));
}

/** Undefined unless a worker with this login has sealed `text` for this purpose. */
export async function unseal<T extends Expiring>(
  login: LoginConfig,
  purpose: Purpose,
  text: string,
): Promise<T | undefined> {
  const key = await keyFor(login, purpose);
  const only = { keyManagementAlgorithms: [HEADER.alg], contentEncryptionAlgorithms: [HEADER.enc] };
  const opened = await compactDecrypt(text, key, only).catch(() => undefined);
  return opened && (JSON.parse(Buffer.from(opened.plaintext).toString()) as T);
}
