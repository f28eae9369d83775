// The GitHub Action: runs `slipway deploy`, and turns its result into a job summary and outputs.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { describeResult } from '../cli/report.js';
import { UsageError } from '../domain/common/errors.js';
import { EXIT_CODES, type RolloutResult } from '../domain/rollout/result.js';
import { deployArguments, type Inputs } from './inputs.js';
import { errorAnnotation, outputs, summary } from './summary.js';

interface CliRun {
  code: number;
  /** For people. */
  report: string;
  /** Absent if no rollout was started. */
  result?: RolloutResult;
}

async function runDeploy(inputs: Inputs): Promise<CliRun> {
  const { url, token } = inputs;
  const cli = spawn(
    process.execPath,
    [fileURLToPath(new URL('../bin.cjs', import.meta.url)), ...deployArguments(inputs)],
    {
      env: { ...process.env, ...(url && { SLIPWAY_URL: url }), ...(token && { SLIPWAY_TOKEN: token }) },
    },
  );
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => cli.kill(signal));
  let progress = '';
  cli.stderr.setEncoding('utf8').on('data', (chunk: string) => {
    progress += chunk;
    process.stdout.write(chunk);
  });
  const [json] = await Promise.all([text(cli.stdout), once(cli, 'close')]);
  const code = cli.exitCode ?? EXIT_CODES.aborted;
  if (!json.trim()) return { code, report: progress };
  const result = JSON.parse(json) as RolloutResult | { error: string };
  if ('error' in result) return { code, report: result.error };
  const report = describeResult(result);
  console.log(report);
  return { code, report, result };
}

function usageErrorAsRun(error: unknown): CliRun {
  if (!(error instanceof UsageError)) throw error;
  return { code: EXIT_CODES.usage, report: error.message };
}

const { SLIPWAY_ACTION_INPUTS = '{}', GITHUB_STEP_SUMMARY, GITHUB_OUTPUT } = process.env;
const inputs = JSON.parse(SLIPWAY_ACTION_INPUTS) as Inputs;

// The runner obeys log lines that start with `::`, and a report may quote a container's log.
const resumeToken = randomUUID();
console.log(`::stop-commands::${resumeToken}`);
const { code, report, result } = await runDeploy(inputs)
  .catch(usageErrorAsRun)
  .finally(() => console.log(`\n::${resumeToken}::`));

if (GITHUB_STEP_SUMMARY) appendFileSync(GITHUB_STEP_SUMMARY, summary(result?.status ?? 'not started', report));
if (GITHUB_OUTPUT && result) appendFileSync(GITHUB_OUTPUT, outputs(result));
if (code !== 0) console.log(errorAnnotation(result?.reason?.message ?? report));
process.exitCode = code;
