// Plays Temporal's part in releases for `Served`. test/e2e has the real workflow.
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import type { Releases } from '../../../src/api/types.js';
import { UnknownRelease } from '../../../src/domain/common/errors.js';
import { type Pipeline, pipelineFor } from '../../../src/domain/release/pipeline.js';
import { queuedRelease } from '../../../src/domain/release/queued.js';
import type { ReleaseResult, StageResult } from '../../../src/domain/release/result.js';
import type { Ledger } from '../../../src/ledger/types.js';

const stage = (name: string, app: string) => ({ name, apps: [app], checks: [], rollback: true, production: false });

export const PIPELINES: Pipeline[] = [
  { name: 'direct', services: ['checkout'], pin: false, stages: [stage('prod', '${service}')] },
  { name: 'standard', services: ['shop'], pin: false, stages: [stage('dev', 'checkout'), stage('prod', 'bank')] },
];

/** A running release of a service of `PIPELINES`, whose stages differ from pending ones as `changes` say. */
export function sampleRelease(service = 'shop', ...changes: Partial<StageResult>[]): ReleaseResult {
  const pipeline = pipelineFor({ pipelines: PIPELINES, argoNamespaces: () => 'argocd' }, service);
  const stages = (pipeline?.stages ?? []).map(({ name, apps }, index): StageResult => ({
    name,
    apps,
    status: 'pending',
    rollouts: [],
    approvals: [],
    ...changes[index],
  }));
  const queued = queuedRelease('r', { service, images: ['ghcr.io/acme/shop:2'], author: 'ci' }, new Date());
  return { ...queued, pipeline: pipeline?.name ?? null, stages, version: 1 };
}

export class PlayedReleases implements Releases {
  readonly calls: { method: string; id: string; [field: string]: unknown }[] = [];
  followers = 0;
  private readonly results = new Map<string, ReleaseResult>();
  private readonly changes = new EventEmitter();

  constructor(private readonly ledger: Ledger) {}

  /** Adds a release, or changes the one with that id. */
  async put(fields: Partial<ReleaseResult> & { id: string }): Promise<ReleaseResult> {
    const before = this.results.get(fields.id) ?? { ...sampleRelease(fields.service), version: 0 };
    const release = { ...before, version: before.version + 1, ...fields };
    this.results.set(release.id, release);
    await this.ledger.saveRelease(release);
    this.changes.emit(release.id);
    return release;
  }

  async startRelease({ id = randomUUID(), ...request }) {
    this.calls.push({ method: 'startRelease', id, ...request });
    return this.results.get(id) ?? this.put({ id, service: request.service, images: request.images });
  }

  async releaseStatus(id: string) {
    const release = this.results.get(id);
    if (!release) throw new UnknownRelease(id);
    return release;
  }

  async followRelease(id: string, { signal, onProgress }: any = {}) {
    this.followers++;
    while (this.results.get(id)!.status === 'running' && !signal?.aborted) {
      onProgress?.(this.results.get(id));
      await once(this.changes, id, { signal }).catch(() => {});
    }
    this.followers--;
    return this.releaseStatus(id);
  }

  approve = this.recording('approve');
  reject = this.recording('reject');
  cancelRelease = this.recording('cancelRelease');

  private recording(method: string) {
    return (id: string, options?: object) => (this.calls.push({ method, id, ...options }), this.releaseStatus(id));
  }
}
