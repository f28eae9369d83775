// One service: its stages, its releases and its apps.
import { appsIn } from '../../../api/release-scope.js';
import { currentStage, type ReleaseResult } from '../../../domain/release/result.js';
import {
  badge,
  count,
  heading,
  link,
  notice,
  requester,
  section,
  shortImages,
  small,
  table,
  timestamp,
} from '../components.js';
import { type Content, html } from '../html.js';
import { appTable, failuresByApp } from '../parts/app-table.js';
import { rowsByApp, serviceBoard } from '../parts/service-board.js';
import { read, valueOr } from '../read.js';
import type { View, Visit } from '../types.js';

const MAX_RELEASES = 50;

function statusCell(release: ReleaseResult): Content {
  const { status, reason, warnings } = release;
  const stage = currentStage(release);
  // A release does not say whether its rollouts were verified, so none is green.
  const outcome = status === 'released' ? badge('plain', status) : badge(status);
  return [
    stage ? html`${badge(stage.status)} ${stage.name}` : outcome,
    reason && reason.code !== status && html` <span title="${reason.message}">${reason.code}</span>`,
    warnings.length > 0 && small(count(warnings.length, 'warning')),
  ];
}

function releaseTable(releases: ReleaseResult[]): Content {
  return table(releases, ({ id }) => `release ${id}`, [
    ['Release', ({ id, dryRun }) => [link({ release: id }, id), dryRun && small('dry run')]],
    ['Status', statusCell],
    ['Images', ({ images }) => shortImages(images)],
    ['By', requester],
    ['Started', ({ startedAt }) => timestamp(startedAt)],
  ]);
}

export async function serviceView(visit: Visit, service: string): Promise<View> {
  const { api, caller, links } = visit;
  const [board, releases, apps, failures] = await Promise.all([
    api.call(caller, 'board', { service }),
    api.call(caller, 'releases', { service, limit: MAX_RELEASES }),
    read(visit, api.call(caller, 'apps')),
    read(visit, api.call(caller, 'lastFailures')),
  ]);
  const ownApps = new Set(board.flatMap(appsIn));
  const rows = valueOr(apps, []).filter(({ app }) => ownApps.has(app));
  const main = [
    heading(service),
    releases.length === 0 && notice('warn', 'This service has no release that you may read.'),
    section('services', 'Stages', board.length > 0 && serviceBoard(board, rowsByApp(rows))),
    section('releases', 'Latest releases', releases.length > 0 && releaseTable(releases)),
    section('apps', 'What runs where', rows.length > 0 && appTable(rows, failuresByApp(valueOr(failures, [])), links)),
  ];
  return { title: service, main };
}
