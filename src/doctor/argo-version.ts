import type { ArgoCd } from '../argo/types.js';
import type { Diagnosis } from '../domain/common/diagnosis.js';
import { messageOf } from '../domain/common/errors.js';
import { check } from './check.js';

const OLDEST_SUPPORTED = '2.12.0';
/** From here on, a sync's result names the images that it applied. */
const REPORTS_IMAGES = '3.1.0';

const isBefore = (version: string, other: string): boolean => version.localeCompare(other, 'en', { numeric: true }) < 0;

/** A version that cannot be read is no failure: nothing else depends on it. */
export function checkArgoVersion(argo: Pick<ArgoCd, 'version'>): Promise<Diagnosis> {
  const unknown = (why: string): string => `unknown (${why}); slipway needs ${OLDEST_SUPPORTED} or later`;
  return check('Argo CD version', async () => {
    let version: string | undefined;
    try {
      version = await argo.version();
    } catch (error) {
      return unknown(messageOf(error));
    }
    if (!version) return unknown("no image of Argo CD's application controller names one");
    if (isBefore(version, OLDEST_SUPPORTED))
      throw new Error(`${version} is older than slipway supports: upgrade Argo CD to ${OLDEST_SUPPORTED} or later.`);
    if (!isBefore(version, REPORTS_IMAGES)) return version;
    return `${version}, which does not report the images of a sync: see "Older versions of Argo CD" in docs/verdicts.md`;
  });
}
