// `npm run bench -- [NAME…] [--scale 0.1]`: prints a Markdown table, and exits 1 if a target is missed.
import { availableParallelism, cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { runScript } from '../rig/lifetime.js';
import { burst } from './burst.js';
import { cli } from './cli.js';
import { deploy } from './deploy.js';
import { failure } from './failure.js';
import { firstCrash } from './first-crash.js';
import { fleet } from './fleet.js';
import { largeBurst } from './large-burst.js';
import { largeFile } from './large-file.js';
import { largeRepository } from './large-repository.js';
import { leaks } from './leaks.js';
import { ledger } from './ledger.js';
import type { Benchmark, Figure } from './measure.js';
import { release, waitingReleases } from './releases.js';
import { scheduler } from './scheduler.js';
import { unrelatedFiles } from './unrelated-files.js';
import { waiting } from './waiting.js';

const BENCHMARKS: Record<string, Benchmark> = {
  deploy,
  cli,
  failure,
  burst,
  'large-burst': largeBurst,
  'large-file': largeFile,
  'unrelated-files': unrelatedFiles,
  'large-repository': largeRepository,
  fleet,
  waiting,
  release,
  'waiting-releases': waitingReleases,
  ledger,
  scheduler,
  leaks,
  'first-crash': firstCrash,
};

/** These need root for the real node, so they run only when they are named. */
const ON_REQUEST = ['first-crash'];

function row({ work, measured, baseline, target }: Figure): string {
  return `| ${work} | ${measured} | ${baseline} | ${target ? `${target.text}: ${target.isMet ? 'met' : 'MISSED'}` : ''} |`;
}

await runScript(async () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { scale: { type: 'string', default: '1' } },
  });
  const [scale, names] = [Number(values.scale), Object.keys(BENCHMARKS)];
  if (!(scale > 0 && scale <= 1) || positionals.some((name) => !names.includes(name))) {
    throw new Error(`Usage: npm run bench -- [${names.join('|')}]… [--scale N], with N above 0 and at most 1.`);
  }

  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  console.log(
    `${availableParallelism()} cores of ${cpus()[0]?.model}, ${memory}, Node ${process.versions.node}. Times are medians.`,
  );
  if (scale < 1) console.log(`A trial run at ${scale} of the full sizes: these figures say nothing about the targets.`);
  console.log('\n| Work | slipway | Baseline | Target |\n| --- | --- | --- | --- |');
  let allMet = true;
  for (const [name, benchmark] of Object.entries(BENCHMARKS)) {
    const isSelected = positionals.length > 0 ? positionals.includes(name) : !ON_REQUEST.includes(name);
    if (!isSelected) continue;
    for (const figure of await benchmark((full) => Math.ceil(full * scale))) {
      console.log(row(figure));
      allMet &&= figure.target?.isMet ?? true;
    }
  }
  return allMet;
});
