// The whole of a list, of which the overview shows the first rows.
import { qualify } from '../../../domain/common/app-id.js';
import { type ListAddress, pageUrl } from '../address.js';
import { count, heading, notice, remark, section } from '../components.js';
import { attentionIn, gapsIn, hasApp, loadFleet } from '../fleet.js';
import type { Content } from '../html.js';
import { appTable, failuresByApp } from '../parts/app-table.js';
import { attentionList } from '../parts/attention-list.js';
import { filterForm } from '../parts/filter-form.js';
import { pageOf } from '../parts/paging.js';
import { rowsByApp, serviceBoard } from '../parts/service-board.js';
import { read, valueOr } from '../read.js';
import type { View, Visit } from '../types.js';

function searchHeading(title: string, { kind: view, app }: ListAddress): Content {
  return heading(title, filterForm({ view, app, clearUrl: app && pageUrl({ view }) }));
}

export async function appsView(visit: Visit, address: ListAddress): Promise<View> {
  const { api, caller, links } = visit;
  const [all, failures] = await Promise.all([api.call(caller, 'apps'), read(visit, api.call(caller, 'lastFailures'))]);
  const rows = all.filter(({ app }) => app.includes(address.app ?? ''));
  const failed = failuresByApp(valueOr(failures, []));
  const list =
    rows.length === 0
      ? remark('There is no such Application that you may read.')
      : pageOf(rows, address, (shown) => appTable(shown, failed, links));
  return { title: 'Apps', main: [searchHeading('Apps', address), section('apps', count(rows.length, 'app'), list)] };
}

export async function servicesView(visit: Visit, address: ListAddress): Promise<View> {
  const { api, caller } = visit;
  const [all, apps] = await Promise.all([api.call(caller, 'board'), read(visit, api.call(caller, 'apps'))]);
  const services = all.filter((service) => hasApp(service, (app) => app.includes(address.app ?? '')));
  const rows = rowsByApp(valueOr(apps, []));
  const list =
    services.length === 0
      ? remark('A service shows here from its first "slipway release" on.')
      : pageOf(services, address, (shown) => serviceBoard(shown, rows));
  const main = [searchHeading('Services', address), section('services', count(services.length, 'service'), list)];
  return { title: 'Services', main };
}

export async function attentionView(visit: Visit, address: ListAddress): Promise<View> {
  const { api, caller, argoNamespaces } = visit;
  const app = address.app && qualify(address.app, argoNamespaces);
  const fleet = await loadFleet(visit, read(visit, api.call(caller, 'apps')), app);
  const all = attentionIn(fleet).flat();
  const list = [
    gapsIn(fleet).map((error) => notice('warn', `This list may lack something. ${error}`)),
    pageOf(all, address, (shown) => attentionList(shown, caller)),
  ];
  const title = 'Needs a person';
  return {
    title,
    main: [heading(title), section('attention', count(all.length, 'item'), list)],
    attentionCount: all.length,
  };
}
