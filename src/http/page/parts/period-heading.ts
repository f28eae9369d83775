import { pageUrl, type ReportAddress } from '../address.js';
import { heading } from '../components.js';
import type { Html } from '../html.js';
import { filterForm } from './filter-form.js';

const PERIODS = { '24h': '24 hours', '7d': '7 days', '30d': '30 days', '90d': '90 days', '365d': '365 days' };

export function periodHeading(title: string, { kind: view, app, since }: ReportAddress): Html {
  const choice = { name: 'since', label: 'Period', options: PERIODS, value: since };
  return heading(title, filterForm({ view, app, choice, clearUrl: app && pageUrl({ view, since }) }));
}
