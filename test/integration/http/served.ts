// The real server, API and ledger on a loopback port. The test plays Temporal and Argo CD; test/e2e has the real ones.
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { type Api, createApi } from '../../../src/api/api.js';
import { watchOutages } from '../../../src/api/outage-watch.js';
import type { FollowOptions, Rollouts, StartRequest } from '../../../src/api/types.js';
import { TEMPORAL_CALLER } from '../../../src/auth/caller.js';
import { createProviders } from '../../../src/auth/providers.js';
import { readConfig } from '../../../src/config.js';
import { qualify } from '../../../src/domain/common/app-id.js';
import { UnknownRollout } from '../../../src/domain/common/errors.js';
import type { AppRow } from '../../../src/domain/observer/rows.js';
import { pipelineFor } from '../../../src/domain/release/pipeline.js';
import { type LockRequest, locksInForce } from '../../../src/domain/rollout/locks.js';
import { queuedResult } from '../../../src/domain/rollout/queued.js';
import { finished, type Outcome, type RolloutResult } from '../../../src/domain/rollout/result.js';
import type { CompositionsOverview } from '../../../src/domain/synthesis/overview.js';
import { argoWatcherConfig } from '../../../src/http/argo-watcher/config.js';
import { type HttpServer, startHttp } from '../../../src/http/server.js';
import type { HttpSettings } from '../../../src/http/types.js';
import { openLedger } from '../../../src/ledger/open.js';
import { createMetrics } from '../../../src/metrics/metrics.js';
import { createStorageCheck } from '../../../src/worker/storage.js';
import { DEPLOY_TOKEN, type Env, scratchDir } from '../../support/index.js';
import { JWT_SECRET } from '../../support/jwt.js';
import { recordingLog, sampleResult } from '../../support/samples.js';
import { PIPELINES, PlayedReleases } from './played-releases.js';

export class Served {
  readonly log = recordingLog();
  readonly directory = scratchDir('http');
  readonly ledger = openLedger({ directory: this.directory, log: this.log });
  readonly started: StartRequest[] = [];
  readonly cancelled: { id: string; rollback?: boolean }[] = [];
  readonly rollouts = new Map<string, RolloutResult>();
  readonly releases = new PlayedReleases(this.ledger);
  readonly settings: HttpSettings;
  readonly api: Api;
  apps: AppRow[] = [];
  scheduler: CompositionsOverview = { compositions: [], pending: [] };
  argoOutage?: string;
  temporalOutage?: string;
  notReady?: string;
  followers = 0;
  url = '';
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private server?: HttpServer;

  readonly argo = {
    whyUnavailable: () => this.argoOutage,
    application: async (app: string) => (app.endsWith('/nowhere') ? undefined : {}),
  };

  /** Every app is in `argo`, unless a test says otherwise. */
  readonly connections = { for: (_app: string): any => this.argo, all: (): any[] => [this.argo] };

  readonly temporal: Rollouts = {
    start: async (request) => {
      this.started.push(request);
      const { id = randomUUID(), app } = request;
      const queued = queuedResult(id, { ...request, app: qualify(app, () => 'argocd') }, new Date());
      return this.rollouts.get(id) ?? this.put(queued);
    },
    status: async (id) => this.known(id),
    follow: (id, options) => this.follow(id, options),
    cancel: async (id, options) => (this.cancelled.push({ id, ...options }), this.known(id)),
  };

  constructor(env: Env = {}) {
    const secrets = { SLIPWAY_DEPLOY_TOKEN: DEPLOY_TOKEN, SLIPWAY_JWT_SECRET: JWT_SECRET };
    const config = readConfig({ SLIPWAY_LISTEN: '127.0.0.1:0', ...secrets, ...env });
    const { ledger, log } = this;
    const whyStateUnavailable = createStorageCheck(ledger, [this.directory]);
    const probes = {
      whyStateUnavailable,
      whyArgoUnavailable: () => this.argoOutage,
      versionBacklog: () => 0,
      schedulerQueue: () => 0,
    };
    this.settings = { ...config, version: '1.2.3', providers: createProviders() };
    this.api = createApi({
      ledger,
      log,
      rollouts: this.temporal,
      releases: this.releases,
      pipelineFor: (service) => pipelineFor({ pipelines: PIPELINES, argoNamespaces: () => 'argocd' }, service),
      outages: watchOutages({
        argo: this.connections,
        whyStateUnavailable,
        pingLedger: () => ledger.ping(),
        pingTemporal: async () => this.temporalOutage && Promise.reject(new Error(this.temporalOutage)),
      }),
      argo: this.connections,
      argoNamespaces: () => 'argocd',
      appRows: async (app) => this.apps.filter((row) => !app || row.app === app),
      locks: async () => locksInForce(await ledger.locks(), config.freeze, Date.now()),
      scheduler: { overview: async () => this.scheduler, wake() {} },
      metrics: createMetrics({ ledger, probes }),
      publicSettings: () => argoWatcherConfig(this.settings),
      whyStateUnavailable,
      isProduction: (app) => app.endsWith('-prod'),
      whyNotReady: async () => this.notReady,
      defaultTimeoutMs: config.rollouts.timeout,
    });
  }

  /** After a `stop`, on the same port. */
  async start(): Promise<this> {
    this.server = await startHttp({ api: this.api, settings: this.settings, log: this.log });
    this.settings.http.port = this.server.port;
    this.url = `http://127.0.0.1:${this.server.port}`;
    return this;
  }

  async stop(): Promise<void> {
    await this.server?.close();
  }

  /** Adds a rollout, or changes the one with that id. */
  async put(fields: Partial<RolloutResult>, outcome?: Outcome): Promise<RolloutResult> {
    const { id = randomUUID() } = fields;
    const changed = { ...(this.rollouts.get(id) ?? sampleResult({ id, ...fields })), ...fields };
    const result = outcome ? finished(changed, outcome, Date.parse(changed.startedAt) + 12_000) : changed;
    this.rollouts.set(id, result);
    await this.ledger.save(result);
    this.changes.emit(id);
    return result;
  }

  lock(request: LockRequest) {
    return this.api.call(TEMPORAL_CALLER, 'lock', request);
  }

  unlock(app?: string) {
    return this.api.call(TEMPORAL_CALLER, 'unlock', { app });
  }

  /** A string is sent as it is. */
  async call(method: string, path: string, body?: unknown, headers: Record<string, string> = {}) {
    const response = await fetch(this.url + path, {
      method,
      headers: { 'content-type': 'application/json; charset=UTF-8', ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const json = response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : undefined;
    return { code: response.status, headers: response.headers, text, json };
  }

  get(path: string, headers?: Record<string, string>) {
    return this.call('GET', path, undefined, headers);
  }

  private known(id: string): RolloutResult {
    const result = this.rollouts.get(id);
    if (!result) throw new UnknownRollout(id);
    return result;
  }

  private async follow(id: string, { signal, onProgress }: FollowOptions = {}): Promise<RolloutResult> {
    // Like Temporal's history, the first report and the answer lack `waitingFor`.
    const fromHistory = () => ({ ...this.known(id), waitingFor: undefined });
    this.followers++;
    onProgress?.(fromHistory());
    while (this.known(id).status === 'running' && !signal?.aborted) {
      onProgress?.(this.known(id));
      await once(this.changes, id, { signal }).catch(() => {});
    }
    this.followers--;
    return fromHistory();
  }
}

/** Call it in a `describe`. What it starts is stopped after each test. */
export function servers(): (env?: Env) => Promise<Served> {
  const open: Served[] = [];
  afterEach(() => Promise.all(open.splice(0).map((served) => served.stop().then(() => served.ledger.close()))));
  return (env) => open[open.push(new Served(env)) - 1]!.start();
}
