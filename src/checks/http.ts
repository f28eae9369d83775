import type { Reading } from '../domain/judge/checks.js';
import type { Session } from './session.js';

/** These are about slipway's request, its credentials or its rate, and not about the version. */
const CALLER_STATUSES = [401, 403, 407, 408, 429];

/** Only the status counts, so the body is not read. */
export async function measureHttp(session: Session, url: URL): Promise<Reading> {
  const { status } = await session.get(url);
  return { kind: kindOf(status), text: `status ${status}` };
}

function kindOf(status: number): Reading['kind'] {
  if (status < 300) return 'pass';
  return status < 400 || CALLER_STATUSES.includes(status) ? 'inconclusive' : 'breach';
}
