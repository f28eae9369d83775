import type { Log } from '../../src/domain/common/log.js';
import type { RolloutResult } from '../../src/domain/rollout/result.js';

export const START = Date.parse('2026-03-02T09:00:00.000Z');
export const secondsIn = (seconds: number): string => new Date(START + seconds * 1000).toISOString();

/** A rollout that has just begun at `START`. */
export function sampleResult(fields: Partial<RolloutResult> = {}): RolloutResult {
  const { startedAt = secondsIn(0) } = fields;
  return {
    id: 'r1',
    app: 'argocd/checkout',
    kind: 'deploy',
    status: 'running',
    phase: 'queued',
    images: ['ghcr.io/acme/checkout:1.4.2'],
    previousImages: [],
    warnings: [],
    timeline: [{ phase: 'queued', at: startedAt }],
    startedAt,
    ...fields,
  };
}

/** Keeps every line, as `level message {fields}`. */
export function recordingLog(): Log & { lines: string[] } {
  const lines: string[] = [];
  const at = (level: string) => (fields: object, message: string) =>
    void lines.push(`${level} ${message} ${JSON.stringify(fields)}`);
  return { lines, debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
