// Takes the place of temporal.ts in the standalone CLI: see scripts/bundle-cli.js.
import { UsageError } from '../domain/common/errors.js';

export function connectTemporal(): never {
  throw new UsageError(
    "The standalone CLI cannot reach Temporal: set SLIPWAY_URL to a worker's address, or use slipway's package or image.",
  );
}
