// The read-only status page. The server renders it, and page.js keeps it current by asking for it again.
import { readFile } from 'node:fs/promises';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { identify } from '../../auth/access.js';
import { quoted, UsageError } from '../../domain/common/errors.js';
import { checkApp } from '../../domain/common/validation.js';
import { STATUSES } from '../../domain/rollout/result.js';
import { problemOf } from '../errors.js';
import { queryOf } from '../query.js';
import { readRollout } from '../read-rollout.js';
import type { Services } from '../types.js';
import { visibleTo } from '../visible.js';
import { type BoardFilter, loadBoard } from './board.js';
import { boardView } from './board-view.js';
import { type Content, html } from './html.js';
import { document } from './parts.js';
import { rolloutView } from './rollout-view.js';

const ASSETS = { 'page.css': 'text/css', 'page.js': 'text/javascript', 'icon.svg': 'image/svg+xml' };

function filterOf(query: URLSearchParams): BoardFilter {
  const [app, status, until] = ['app', 'status', 'until'].map((name) => query.get(name)?.trim() || undefined);
  const known = STATUSES.find((candidate) => candidate === status);
  if (status !== known) throw new UsageError(`${quoted(status)} is not a status: use one of ${STATUSES.join(', ')}.`);
  if (until && Number.isNaN(Date.parse(until)))
    throw new UsageError(`${quoted(until)} is not a time: write it like 2030-01-31T12:00:00Z.`);
  return { app: app && checkApp(app.toLowerCase()), status: known, until: until && new Date(until).toISOString() };
}

async function view(services: Services, request: FastifyRequest): Promise<{ title: string; main: Content }> {
  const { settings } = services;
  const { temporalUiUrl, temporalNamespace, argo } = settings;
  const bases = { temporalUiUrl, temporalNamespace, argoUiUrl: argo.uiUrl };
  const query = queryOf(request);
  const id = query.get('rollout');
  if (!id) return { title: 'slipway', main: boardView(await loadBoard(services, filterOf(query)), bases) };
  const [{ caller }, result] = await Promise.all([identify(request.headers, settings), readRollout(services, id)]);
  return { title: `${result.status}: ${result.app}`, main: rolloutView(visibleTo(caller, result), bases) };
}

export async function servePage(server: FastifyInstance, services: Services): Promise<void> {
  for (const [name, type] of Object.entries(ASSETS)) {
    const content = await readFile(new URL(`assets/${name}`, import.meta.url));
    server.get(`/assets/${name}`, (_request, reply) => reply.type(`${type}; charset=utf-8`).send(content));
  }

  server.get('/', async (request, reply) => {
    const { title, main } = await view(services, request).catch((thrown: unknown) => {
      const { status, error } = problemOf(thrown, services.log);
      reply.code(status);
      return { title: 'slipway', main: html`<p class="notice warn">${error} <a href="./">Show all apps</a></p>` };
    });
    return reply.type('text/html; charset=utf-8').send(document(title, services.settings.version, main));
  });
}
