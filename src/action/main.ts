// The GitHub Action: runs `slipway deploy`, `verify` or `release`, and turns its result into a job summary and outputs.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { explainReleaseWith } from '../cli/release-report.js';
import { describeResult } from '../cli/report.js';
import { UsageError } from '../domain/common/errors.js';
import type { ReleaseResult } from '../domain/release/result.js';
import { EXIT_CODES, type RolloutResult } from '../domain/rollout/result.js';
import { cliArguments, cliVariables, type Inputs } from './inputs.js';
import { errorAnnotation, headingOf, outputs, summary } from './summary.js';

interface CliRun {
  code: number;
  /** For people. */
  report: string;
  /** Absent if nothing was started. */
  result?: RolloutResult | ReleaseResult;
}

async function runCli(cliFile: string, inputs: Inputs): Promise<CliRun> {
  const env = { ...process.env, ...cliVariables(inputs) };
  const cli = spawn(process.execPath, [cliFile, ...cliArguments(inputs)], { env });
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => cli.kill(signal));
  let progress = '';
  cli.stderr.setEncoding('utf8').on('data', (chunk: string) => {
    progress += chunk;
    process.stdout.write(chunk);
  });
  const [json] = await Promise.all([text(cli.stdout), once(cli, 'close')]);
  const code = cli.exitCode ?? EXIT_CODES.aborted;
  if (!json.trim()) return { code, report: progress };
  const result = JSON.parse(json) as RolloutResult | ReleaseResult | { error: string };
  if ('error' in result) return { code, report: result.error };
  const report = 'stages' in result ? await explainReleaseWith(env, result) : describeResult(result);
  console.log(report);
  return { code, report, result };
}

function usageErrorAsRun(error: unknown): CliRun {
  if (!(error instanceof UsageError)) throw error;
  return { code: EXIT_CODES.usage, report: error.message };
}

/** `cliFile` is the executable that this code is part of. */
export async function runAction(cliFile: string): Promise<void> {
  const { SLIPWAY_ACTION_INPUTS = '{}', GITHUB_STEP_SUMMARY, GITHUB_OUTPUT } = process.env;
  const inputs = JSON.parse(SLIPWAY_ACTION_INPUTS) as Inputs;

  // The runner obeys log lines that start with `::`, and a report may quote a container's log.
  const resumeToken = randomUUID();
  console.log(`::stop-commands::${resumeToken}`);
  const { code, report, result } = await runCli(cliFile, inputs)
    .catch(usageErrorAsRun)
    .finally(() => console.log(`\n::${resumeToken}::`));

  if (GITHUB_STEP_SUMMARY) appendFileSync(GITHUB_STEP_SUMMARY, summary(headingOf(result), report));
  if (GITHUB_OUTPUT && result) appendFileSync(GITHUB_OUTPUT, outputs(result));
  if (code !== 0) console.log(errorAnnotation(result?.reason?.message ?? report));
  process.exitCode = code;
}
