// The page. The server renders it, and assets/page.js keeps it current by asking for it again.
import { readdir, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { type Caller, hasAnyGrant, UNIDENTIFIED_CALLER } from '../../auth/caller.js';
import { identify } from '../../auth/identify.js';
import { hasLogin } from '../../auth/settings.js';
import { type Problem, problemOf } from '../problems.js';
import { queryOf } from '../query.js';
import type { HttpContext, HttpSettings } from '../types.js';
import { type Address, addressOf } from './address.js';
import { type Frame, htmlDocument } from './frame.js';
import { read, valueOr, waitingForReader } from './read.js';
import type { View, Visit } from './types.js';
import { auditView } from './views/audit.js';
import { doraView } from './views/dora.js';
import { appsView, attentionView, servicesView } from './views/lists.js';
import { overview } from './views/overview.js';
import { closedView, problemView } from './views/problems.js';
import { releaseView } from './views/release.js';
import { rolloutView } from './views/rollout.js';
import { serviceView } from './views/service.js';

const ASSETS = new URL('assets/', import.meta.url);
const ASSET_TYPES: Record<string, string> = { '.css': 'text/css', '.js': 'text/javascript', '.svg': 'image/svg+xml' };

interface Answer {
  status: number;
  view: View;
  frame: Frame;
}

function viewAt(visit: Visit, address: Address): Promise<View> {
  switch (address.kind) {
    case 'overview':
      return overview(visit, address);
    case 'rollout':
      return rolloutView(visit, address.id);
    case 'release':
      return releaseView(visit, address.id);
    case 'service':
      return serviceView(visit, address.service);
    case 'apps':
      return appsView(visit, address);
    case 'services':
      return servicesView(visit, address);
    case 'attention':
      return attentionView(visit, address);
    case 'dora':
      return doraView(visit, address);
    case 'audit':
      return auditView(visit, address);
  }
}

/** What the caller may not read looks like what does not exist, since a denial names the app. */
function withoutSecrets(problem: Problem): Problem {
  if (![401, 403, 404].includes(problem.status)) return problem;
  return { status: 404, code: 'not-found', error: 'There is nothing at this address that you may read.' };
}

function frameFor(caller: Caller, query: URLSearchParams, settings: HttpSettings): Frame {
  const returnPath = query.size > 0 ? `/?${query.toString()}` : '/';
  const loginUrl = hasLogin(settings) ? `auth/login?return=${encodeURIComponent(returnPath)}` : undefined;
  return { caller, version: settings.version, loginUrl, outages: [] };
}

export async function servePage(server: FastifyInstance, { api, settings, log }: HttpContext): Promise<void> {
  const withWaitingFor = waitingForReader(api);

  function visitOf(caller: Caller): Visit {
    const { temporalUiUrl, temporalNamespace, argo, argoUiUrls, argoNamespaces } = settings;
    const links = { temporalUiUrl, temporalNamespace, argoUiUrl: argo.uiUrl, argoUiUrls };
    return { api, caller, links, argoNamespaces, log, withWaitingFor: (results) => withWaitingFor(caller, results) };
  }

  async function answerTo(caller: Caller, query: URLSearchParams): Promise<Answer> {
    const frame = frameFor(caller, query, settings);
    if (!hasAnyGrant(caller, 'read'))
      return { status: caller.kind === 'anonymous' ? 401 : 403, view: closedView(frame), frame };

    const visit = visitOf(caller);
    const checking = read(visit, api.call(caller, 'outages'));
    const withOutages = async (): Promise<Frame> => ({ ...frame, outages: valueOr(await checking, []) });
    try {
      const address = addressOf(query);
      const view = await viewAt(visit, address);
      return { status: 200, view, frame: { ...(await withOutages()), tab: address.kind } };
    } catch (thrown) {
      const problem = withoutSecrets(problemOf(thrown, log));
      return { status: problem.status, view: problemView(problem), frame: await withOutages() };
    }
  }

  async function answerOf(request: FastifyRequest): Promise<Answer> {
    const query = queryOf(request);
    try {
      return await answerTo(await identify(request.headers, settings), query);
    } catch (thrown) {
      const problem = problemOf(thrown, log);
      return {
        status: problem.status,
        view: problemView(problem),
        frame: frameFor(UNIDENTIFIED_CALLER, query, settings),
      };
    }
  }

  for (const name of await readdir(ASSETS)) {
    const content = await readFile(new URL(name, ASSETS));
    const type = `${ASSET_TYPES[extname(name)]}; charset=utf-8`;
    server.get(`/assets/${name}`, (_request, reply) => reply.type(type).send(content));
  }

  server.get('/', async (request, reply) => {
    const { status, view, frame } = await answerOf(request);
    return reply.code(status).type('text/html; charset=utf-8').send(htmlDocument(view, frame));
  });
}
