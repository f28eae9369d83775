// How soon a person hears of a crash loop, on the real node with Kubernetes' own back-off.
import type { V1Pod } from '@kubernetes/client-node';
import { DEFAULT_SETTLE, deployment, imageOf, MANAGED, removeApp, sampleApp } from '../rig/apps.js';
import { run } from '../rig/processes.js';
import type { Rig } from '../rig/rig.js';
import { BIN, expectResult, type World } from '../rig/world.js';
import { atMost, type Benchmark, duration, inNewWorld, median, series } from './measure.js';

/** The program logs on the wall clock, so every time here is on it. */
const wallClock = (): number => Date.now() / 1000;

/** Seconds from the first crash. */
interface Round {
  crashReported: number;
  progressLine: number;
  thirdRestart: number;
  verdict: number;
}

/** One pod, whose status quotes the log of a run that failed. */
function files(name: string): Record<string, string> {
  const manifest = deployment(name, `${imageOf(name)}:v1`, 1);
  return { [`apps/${name}/deployment.yaml`]: `${manifest}          terminationMessagePolicy: FallbackToLogsOnError\n` };
}

async function watchPod({ kube }: Rig, name: string) {
  const query = `labelSelector=app=${name}&resourceVersion=0&timeoutSeconds=180`;
  let first: { crash: number; crashReported: number } | undefined;
  for await (const { object } of kube.watch<V1Pod>(`/api/v1/namespaces/default/pods?${query}`)) {
    const [status] = object.status?.containerStatuses ?? [];
    const exit = status?.lastState?.terminated ?? status?.state?.terminated;
    const loggedAt = /^([\d.]+) .*lost the database connection/m.exec(exit?.message ?? '')?.[1];
    if (loggedAt) first ??= { crash: Number(loggedAt), crashReported: wallClock() };
    if (first && status && status.restartCount >= 3) return { ...first, thirdRestart: wallClock() };
  }
  throw new Error(`No pod of ${name} restarted three times.`);
}

async function watchCli(world: World, name: string) {
  const args = [BIN, 'deploy', name, '--image', `${imageOf(name)}:v2-crash`, '--timeout', '3m', '--json'];
  const running = run(process.execPath, args, { env: world.clientEnv });
  let progressLine: number | undefined;
  running.child.stderr?.on('data', (text: string) => {
    if (/waiting for .*exited with code 1/.test(text)) progressLine ??= wallClock();
  });
  const { stdout, stderr } = await running;
  const verdict = wallClock();
  expectResult(JSON.parse(stdout), 'failed', 'crash-loop');
  if (progressLine === undefined) throw new Error(`The progress never showed the crash:\n${stderr}`);
  return { progressLine, verdict };
}

async function playRound(world: World): Promise<Round> {
  const name = await sampleApp(world.rig, { kind: 'plain', files, annotations: { ...MANAGED, ...DEFAULT_SETTLE } });
  const [pod, cli] = await Promise.all([watchPod(world.rig, name), watchCli(world, name)]);
  await removeApp(world.rig, name);
  return {
    crashReported: pod.crashReported - pod.crash,
    progressLine: cli.progressLine - pod.crash,
    thirdRestart: pod.thirdRestart - pod.crash,
    verdict: cli.verdict - pod.crash,
  };
}

export const firstCrash: Benchmark = (sized) =>
  inNewWorld(
    async (world) => {
      const rounds = await series(sized(5), () => playRound(world));
      const timesTo = (moment: keyof Round): number[] => rounds.map((round) => round[moment]);
      const typical = (moment: keyof Round): string => duration(median(timesTo(moment)));
      const worst = (moment: keyof Round): number => Math.max(...timesTo(moment));
      return [
        {
          work: "From a container's first crash to the progress line that shows it",
          measured: `${typical('progressLine')}, at worst ${duration(worst('progressLine'))}`,
          baseline: `${typical('crashReported')} until the kubelet reports it`,
          target: atMost(5, worst('progressLine'), ' s'),
        },
        {
          work: "From a container's first crash to exit 1",
          measured: `${typical('verdict')}, at worst ${duration(worst('verdict'))}`,
          baseline: `${typical('thirdRestart')} until the kubelet reports the third restart`,
        },
      ];
    },
    { kind: 'real', backOff: 'kubernetes' },
  );
