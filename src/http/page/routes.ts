// The read-only status page. The server renders it, and page.js keeps it current by asking for it again.
import { readFile } from 'node:fs/promises';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { identify } from '../../auth/identify.js';
import { quoted, UsageError } from '../../domain/common/errors.js';
import { checkApp } from '../../domain/common/validation.js';
import { checkStatus } from '../../domain/rollout/list-filter.js';
import { problemOf } from '../problems.js';
import { queryOf } from '../query.js';
import type { HttpContext } from '../types.js';
import { type BoardFilter, loadBoard } from './board.js';
import { boardView } from './board-view.js';
import { htmlDocument } from './components.js';
import { type Content, html } from './html.js';
import { rolloutView } from './rollout-view.js';

const ASSET_TYPES = { 'page.css': 'text/css', 'page.js': 'text/javascript', 'icon.svg': 'image/svg+xml' };

interface View {
  title: string;
  main: Content;
}

function parseTime(text: string): string {
  if (Number.isNaN(Date.parse(text)))
    throw new UsageError(`${quoted(text)} is not a time: write it like 2030-01-31T12:00:00Z.`);
  return new Date(text).toISOString();
}

function filterOf(query: URLSearchParams): BoardFilter {
  const [app, status, until] = ['app', 'status', 'until'].map((name) => query.get(name)?.trim());
  return {
    status: status ? checkStatus(status) : undefined,
    until: until ? parseTime(until) : undefined,
    app: app ? checkApp(app.toLowerCase()) : undefined,
  };
}

async function viewFor(request: FastifyRequest, context: HttpContext): Promise<View> {
  const { api, settings } = context;
  const { temporalUiUrl, temporalNamespace, argo, argoUiUrls } = settings;
  const linkBases = { temporalUiUrl, temporalNamespace, argoUiUrl: argo.uiUrl, argoUiUrls };
  const caller = await identify(request.headers, settings);
  const query = queryOf(request);
  const id = query.get('rollout');
  if (!id) return { title: 'slipway', main: boardView(await loadBoard(context, caller, filterOf(query)), linkBases) };
  const result = await api.call(caller, 'status', { id });
  return { title: `${result.status}: ${result.app}`, main: rolloutView(result, linkBases) };
}

export async function servePage(server: FastifyInstance, context: HttpContext): Promise<void> {
  for (const [name, type] of Object.entries(ASSET_TYPES)) {
    const content = await readFile(new URL(`assets/${name}`, import.meta.url));
    server.get(`/assets/${name}`, (_request, reply) => reply.type(`${type}; charset=utf-8`).send(content));
  }

  server.get('/', async (request, reply) => {
    const { title, main } = await viewFor(request, context).catch((thrown: unknown): View => {
      const { status, error } = problemOf(thrown, context.log);
      reply.code(status);
      return { title: 'slipway', main: html`<p class="notice warn">${error} <a href="./">Show all apps</a></p>` };
    });
    return reply.type('text/html; charset=utf-8').send(htmlDocument(title, context.settings.version, main));
  });
}
