// Runs `helm` or `kustomize` on a copy of the files that it needs, with nothing of the worker's.
import { constants } from 'node:fs';
import { access, mkdir, symlink, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join, resolve } from 'node:path';
import { mapBounded } from '../async.js';
import { formatDuration, SECOND } from '../domain/common/duration.js';
import type { RenderJob } from '../domain/common/render-job.js';
import { RenderError } from '../domain/synthesis/resources.js';
import { inScratchDirectory, MAX_OUTPUT_MEGABYTES, run } from './process.js';

export const TIMEOUT_MS = 20 * SECOND;
const MAX_MEMORY_MEGABYTES = 1024;
/** A template can fill the memory long before it prints anything. Not every system lets the limit be set. */
const WITH_MEMORY_LIMIT = `ulimit -d ${MAX_MEMORY_MEGABYTES * 1024} 2>/dev/null; exec "$@"`;
/** Both programs are in Go, which by default collects garbage several times while it starts: a sixth of a small render. */
const GO_SETTINGS = { GOGC: '400', GOMEMLIMIT: `${MAX_MEMORY_MEGABYTES / 2}MiB` };
const CONCURRENT_WRITES = 8;

/** A `reason` is a clause. It never quotes the program, whose errors may show values and Secrets. */
export type JobResult =
  | { kind: 'printed'; output: string }
  | { kind: 'failed'; reason: string }
  /** The program crashed, or went past a limit of time, output or memory. */
  | { kind: 'cut-off'; reason: string }
  /** The program is missing, or its files could not be written. */
  | { kind: 'not-run'; reason: string };

/** Where the worker's `PATH` has the program. */
async function findProgram(name: string): Promise<string | undefined> {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  const paths = folders.map((folder) => resolve(folder, name));
  const checks = await Promise.allSettled(paths.map((path) => access(path, constants.X_OK)));
  return paths.find((_, index) => checks[index]?.status === 'fulfilled');
}

async function writeFiles({ files, links }: RenderJob, root: string): Promise<void> {
  const folders = new Set([root, ...[...files.keys()].map((path) => dirname(join(root, path)))]);
  await mapBounded([...folders], CONCURRENT_WRITES, (folder) => mkdir(folder, { recursive: true }));
  await mapBounded([...files], CONCURRENT_WRITES, ([path, content]) => writeFile(join(root, path), content));
  for (const [path, target] of [...links].sort(([one], [other]) => one.length - other.length)) {
    await mkdir(dirname(join(root, path)), { recursive: true });
    // A path below another link is there already.
    await symlink(join(root, target), join(root, path)).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'EEXIST') throw error;
    });
  }
}

function describeFailure({ program, files }: RenderJob, stderr: string): string {
  if (/specifications of the schema/.test(stderr)) return "helm finds that the values do not meet the chart's schema";
  const [, template, line = ''] = /\/(templates\/[\w./-]+)(:\d+)?/.exec(stderr) ?? [];
  const isOwnFile = template && [...files.keys()].some((path) => path.endsWith(`/${template}`));
  return isOwnFile ? `helm fails in ${template}${line}` : `${program} fails on it`;
}

async function runIn(
  scratch: string,
  job: RenderJob,
  program: string,
  extraArguments: string[],
  timeoutMs: number,
): Promise<JobResult> {
  const root = join(scratch, 'files');
  await writeFiles(job, root);
  // An empty home has no kubeconfig, plugins or logins, and without a `PATH` Kustomize has no git to clone with.
  const env = { HOME: join(scratch, 'home'), TMPDIR: scratch, PATH: join(scratch, 'bin'), ...GO_SETTINGS };
  const deadline = Date.now() + timeoutMs;
  let output = '';
  for (const command of job.commands) {
    const args = [
      '-c',
      WITH_MEMORY_LIMIT,
      'sh',
      program,
      ...command,
      ...(command[0] === 'build' ? extraArguments : []),
    ];
    const { stdout, stderr, failure } = await run(
      { label: job.program, program: '/bin/sh', args, directory: join(root, job.directory), env },
      { timeoutMs: Math.max(1, deadline - Date.now()), signal: new AbortController().signal },
    );
    // Both programs report a fault in their input with the exit code 1.
    if (failure?.startsWith(`${job.program} exited with 1:`))
      return { kind: 'failed', reason: describeFailure(job, stderr) };
    if (failure) throw new RenderError(failure);
    output = stdout.toString();
  }
  return { kind: 'printed', output };
}

export async function runJob(job: RenderJob, timeoutMs = TIMEOUT_MS): Promise<JobResult> {
  const [program, helm] = await Promise.all([findProgram(job.program), job.inflatesCharts && findProgram('helm')]);
  if (!program || (job.inflatesCharts && !helm))
    return { kind: 'not-run', reason: `the worker has no ${program ? 'helm' : job.program} on its PATH` };
  const extraArguments = helm ? ['--enable-helm', `--helm-command=${helm}`] : [];
  try {
    return await inScratchDirectory((scratch) => runIn(scratch, job, program, extraArguments, timeoutMs));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code) return { kind: 'not-run', reason: `${job.program} could not be run on a copy of its files (${code})` };
    if (!(error instanceof RenderError)) throw error;
    const limits = `${formatDuration(timeoutMs)}, ${MAX_OUTPUT_MEGABYTES} MB of output or ${MAX_MEMORY_MEGABYTES} MB of memory`;
    return { kind: 'cut-off', reason: `${job.program} crashed, or was cut off at its limit of ${limits}` };
  }
}
