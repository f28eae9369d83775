import type { Diagnosis } from '../domain/common/diagnosis.js';
import { messageOf } from '../domain/common/errors.js';
import { createLog } from '../worker/log.js';

/** The adapters' log lines would only repeat the diagnoses. */
export const silentLog = createLog('silent');

/**
 * `probe` returns what it found, or throws what is wrong.
 * `advice` is added to a failure, for a server whose own message names none of slipway's settings.
 */
export async function check(name: string, probe: () => Promise<string>, advice?: string): Promise<Diagnosis> {
  try {
    return { name, ok: true, detail: await probe() };
  } catch (error) {
    return { name, ok: false, detail: [messageOf(error), advice].filter(Boolean).join('\n') };
  }
}
