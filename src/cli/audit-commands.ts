// `audit` and `dora`.
import { type Command, Option } from 'commander';
import type { Slipway } from '../client.js';
import { CSV_HEADER, csvRow } from '../domain/audit/csv.js';
import { type Dora, type DoraFigures, type Interval, INTERVALS } from '../domain/audit/dora.js';
import type { AuditEntry } from '../domain/audit/entries.js';
import { checkPeriodWithStart, DEFAULT_PERIOD, type PeriodRequest } from '../domain/audit/period.js';
import { formatDuration, SECOND } from '../domain/common/duration.js';
import { MAX_LIST_LIMIT } from '../domain/rollout/list-filter.js';
import { checkOptionalApp, command, type JsonFlag, withClient } from './command.js';
import { print, printAnswer, table } from './terminal.js';

type OptionalApp = string | undefined;

const TIME = 'a duration ago, a date in UTC, or a time';

/** The period is fixed first, so that it does not move between pages. */
async function readTrail(slipway: Slipway, app: OptionalApp, request: PeriodRequest): Promise<AuditEntry[]> {
  const period = checkPeriodWithStart(request, Date.now());
  const since = new Date(period.since).toISOString();
  const until = period.until === undefined ? undefined : new Date(period.until).toISOString();
  const entries: AuditEntry[] = [];
  for (;;) {
    const page = await slipway.audit({ app, since, until, limit: MAX_LIST_LIMIT, before: entries.at(-1)?.cursor });
    if (page.length === 0) return entries;
    entries.push(...page);
  }
}

function detailsOf({ status, images = [], reason, stage, approvedBy = [], until }: AuditEntry): string {
  const parts = [
    status,
    stage && `stage ${stage}`,
    images.join(' '),
    approvedBy.length > 0 && `approved by ${approvedBy.join(', ')}`,
    until && `until ${until}`,
    reason,
  ];
  return parts.filter(Boolean).join('; ');
}

function auditTable(entries: AuditEntry[]): string {
  const rows = entries.map((entry) => [
    entry.at.replace(/\.\d+Z$/, 'Z'),
    entry.action,
    entry.app ?? entry.service ?? 'every app',
    entry.by,
    entry.release ?? entry.rollout ?? '',
    detailsOf(entry),
  ]);
  return table(['AT', 'ACTION', 'APP', 'BY', 'ID', 'DETAILS'], rows, 'Nothing was done in that period.');
}

const NO_SAMPLE = 'no sample';
const duration = (seconds: number | null): string => (seconds === null ? NO_SAMPLE : formatDuration(seconds * SECOND));
const rounded = (value: number): number => Number(value.toPrecision(3));
const failRate = ({ changeFailRate: rate }: DoraFigures): string =>
  rate === null ? NO_SAMPLE : `${rounded(rate * 100)}%`;

function describeDora(dora: Dora): string {
  const { apps, since, deployments, deploymentsPerDay, failedDeployments } = dora;
  if (apps.length === 0)
    return 'No app of a production stage has a rollout that you may read: name an app, or set "production: true" on a stage.';
  return [
    `${apps.length === 1 ? apps[0] : `${apps.length} production apps`}, since ${since}`,
    `Deployments:       ${deployments} (${rounded(deploymentsPerDay)} a day)`,
    `Change fail rate:  ${failRate(dora)}${deployments > 0 ? ` (${failedDeployments} of ${deployments})` : ''}`,
    `Median lead time:  ${duration(dora.leadTimeSeconds)}`,
    `Median recovery:   ${duration(dora.recoverySeconds)}`,
  ].join('\n');
}

function seriesTable({ by, series }: Dora): string {
  const rows = series.map((point) => [
    point.start.slice(0, 10),
    String(point.deployments),
    ...[failRate(point), duration(point.leadTimeSeconds), duration(point.recoverySeconds)].map((text) =>
      text === NO_SAMPLE ? '' : text,
    ),
  ]);
  return table([by.toUpperCase(), 'DEPLOYMENTS', 'FAIL RATE', 'LEAD TIME', 'RECOVERY'], rows, '');
}

export function addAuditCommands(program: Command): void {
  command(program, 'audit [app]', 'show who did what, newest first', [
    'audit checkout-prod',
    'audit --since 2030-01-01 --until 2030-02-01 --csv',
  ])
    .option('--since <time>', `${TIME} (default: ${DEFAULT_PERIOD} before the end)`)
    .option('--until <time>', `${TIME}; exclusive`)
    .addOption(new Option('--csv', 'print CSV for a spreadsheet').conflicts('json'))
    .action(
      withClient(async (slipway, app: OptionalApp, flags: JsonFlag & PeriodRequest & { csv?: boolean }) => {
        const entries = await readTrail(slipway, checkOptionalApp(app), flags);
        if (flags.csv) print([CSV_HEADER, ...entries.map(csvRow)].join('\n'));
        else printAnswer(entries, flags.json, auditTable);
      }),
    );

  command(program, 'dora [app]', "show the DORA figures of one app, or of the production stages' apps", [
    'dora',
    'dora checkout-prod --since 90d --by week',
  ])
    .option('--since <time>', `${TIME} (default: ${DEFAULT_PERIOD})`)
    .addOption(new Option('--by <interval>', 'also show each day or week').choices(INTERVALS))
    .action(
      withClient(
        async (slipway, app: OptionalApp, { json, since, by }: JsonFlag & { since?: string; by?: Interval }) => {
          checkPeriodWithStart({ since }, Date.now());
          printAnswer(await slipway.dora({ app: checkOptionalApp(app), since, by }), json, (dora) =>
            by && dora.apps.length > 0 ? `${describeDora(dora)}\n\n${seriesTable(dora)}` : describeDora(dora),
          );
        },
      ),
    );
}
