// The DORA figures, as charts and as text.
import type { Dora, DoraPoint } from '../../../domain/audit/dora.js';
import { DAY, formatDuration, HOUR, MINUTE, SECOND } from '../../../domain/common/duration.js';
import type { ReportAddress } from '../address.js';
import { count, notice, section, table } from '../components.js';
import { type Content, html, type Html } from '../html.js';
import { type Bar, barChart } from '../parts/bar-chart.js';
import { periodHeading } from '../parts/period-heading.js';
import type { View, Visit } from '../types.js';

const NO_SAMPLE = 'no sample';

type Format = (value: number) => string;

const percent: Format = (share) => `${Number((share * 100).toFixed(1))}%`;

const duration: Format = (seconds) => {
  const milliseconds = seconds * SECOND;
  if (milliseconds >= 2 * DAY) return `${(milliseconds / DAY).toFixed(1)} days`;
  return formatDuration(milliseconds < HOUR ? milliseconds : Math.round(milliseconds / MINUTE) * MINUTE);
};

const shown = (value: number | null, format: Format): string => (value === null ? NO_SAMPLE : format(value));

const dateOf = ({ start }: DoraPoint): string => start.slice(0, 10);

interface Figure {
  title: string;
  value: string;
  meaning: string;
  bar(point: DoraPoint): Omit<Bar, 'label'>;
  format: Format;
}

function figuresOf(dora: Dora): Figure[] {
  const { deployments, failedDeployments, deploymentsPerDay } = dora;
  return [
    {
      title: 'Deployment frequency',
      value: `${Number(deploymentsPerDay.toPrecision(3))} a day`,
      meaning: `${count(deployments, 'deployment')}. Those that failed are red.`,
      bar: (point) => ({ value: point.deployments, failed: point.failedDeployments }),
      format: String,
    },
    {
      title: 'Lead time',
      value: shown(dora.leadTimeSeconds, duration),
      meaning: 'The median, from the source commit until it is verified. It needs --source-time.',
      bar: (point) => ({ value: point.leadTimeSeconds }),
      format: duration,
    },
    {
      title: 'Change fail rate',
      value: shown(dora.changeFailRate, percent),
      meaning: `${failedDeployments} of ${deployments} failed or were rolled back.`,
      bar: (point) => ({ value: point.changeFailRate, failed: point.changeFailRate ?? 0 }),
      format: percent,
    },
    {
      title: 'Recovery time',
      value: shown(dora.recoverySeconds, duration),
      meaning: 'The median, from a failed deployment until the app is verified again.',
      bar: (point) => ({ value: point.recoverySeconds }),
      format: duration,
    },
  ];
}

function figureCard({ title, value, meaning, bar, format }: Figure, { series, by }: Dora): Html {
  const bars = series.map((point) => ({ label: dateOf(point), ...bar(point) }));
  return html`<figure class="card" data-row="${title}">
    <figcaption>${title}<strong>${value}</strong><small>${meaning}</small></figcaption>
    ${barChart({ title: `${title} by ${by}. The table below has the same figures.`, bars, format })}
  </figure>`;
}

function seriesTable({ series, by }: Dora): Content {
  const points = series.filter(({ deployments }) => deployments > 0).reverse();
  if (points.length === 0) return undefined;
  return table(points, dateOf, [
    [by === 'day' ? 'Day' : 'Week of', dateOf],
    ['Deployments', ({ deployments }) => deployments],
    ['Failed', ({ failedDeployments, changeFailRate }) => `${failedDeployments} (${shown(changeFailRate, percent)})`],
    ['Lead time', ({ leadTimeSeconds }) => shown(leadTimeSeconds, duration)],
    ['Recovery', ({ recoverySeconds }) => shown(recoverySeconds, duration)],
  ]);
}

function scopeNotice({ apps }: Dora, app: string | undefined): Html {
  if (app) return notice('plain', `For ${apps[0] ?? app}.`);
  if (apps.length > 0)
    return notice('plain', `For the ${count(apps.length, 'app')} of production stages that you may read.`);
  return notice('warn', 'No app of a production stage has a rollout: name an app, or give a stage "production: true".');
}

export async function doraView({ api, caller }: Visit, address: ReportAddress): Promise<View> {
  const { app, since } = address;
  const dora = await api.call(caller, 'dora', { app, since });
  const main = [
    periodHeading('DORA', address),
    scopeNotice(dora, app),
    html`<div id="figures" class="figures">${figuresOf(dora).map((figure) => figureCard(figure, dora))}</div>`,
    section('series', `Each ${dora.by} with a deployment, in UTC`, seriesTable(dora)),
  ];
  return { title: 'DORA', main, refreshMs: MINUTE };
}
