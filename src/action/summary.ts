// What the action tells GitHub. A result holds users' and containers' text, which must never be read as markup or a command.
import type { ReleaseResult } from '../domain/release/result.js';
import type { RolloutResult } from '../domain/rollout/result.js';

/** GitHub drops a summary over 1 MiB. */
const MAX_REPORT_LENGTH = 100_000;

function codeBlock(text: string): string {
  const longestRun = (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
  const fence = '`'.repeat(longestRun + 1);
  return `${fence}text\n${text}\n${fence}`;
}

/** A release that goes on after its `until` stage is headed by how far it has got. */
export function headingOf(result: RolloutResult | ReleaseResult | undefined): string {
  if (!result) return 'not started';
  const passed = 'stages' in result ? result.stages.findLast(({ status }) => status === 'passed') : undefined;
  return result.status === 'running' && passed ? `passed \`${passed.name}\`, and goes on` : result.status;
}

export function summary(heading: string, report: string): string {
  const shown =
    report.length > MAX_REPORT_LENGTH ? `${report.slice(0, MAX_REPORT_LENGTH)}\n(the job's log has the rest)` : report;
  return `### slipway: ${heading}\n\n${codeBlock(shown.trim())}\n`;
}

/** Lines for GITHUB_OUTPUT. No value can hold a line break. */
export function outputs(result: RolloutResult | ReleaseResult): string {
  const { id, status } = result;
  const commit = 'commit' in result ? result.commit : '';
  return `id=${id}\nstatus=${status}\ncommit=${commit}\nresult=${JSON.stringify(result)}\n`;
}

/** The runner decodes these three characters again. */
export function errorAnnotation(message: string): string {
  return `::error title=slipway::${message.trim().replace(/[%\r\n]/g, encodeURIComponent)}`;
}
