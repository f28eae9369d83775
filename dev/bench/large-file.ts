import { monitorEventLoopDelay } from 'node:perf_hooks';
import { appFiles } from '../rig/apps.js';
import { atMost, type Benchmark, coolDown, duration, ratio, series, timed } from './measure.js';
import { createRepository, withGitServer, withWriter } from './write-path.js';

const MEGABYTE = 1024 * 1024;

function settings(bytes: number): string {
  const block = (index: number): string =>
    `service-${String(index).padStart(6, '0')}:\n  host: host-${index}.example.com\n  description: One of many settings\n`;
  return Array.from({ length: Math.ceil(bytes / block(99_999).length) }, (_, index) => block(index)).join('');
}

/** In seconds. */
async function longestStall(work: () => Promise<unknown>): Promise<number> {
  const delays = monitorEventLoopDelay();
  delays.enable();
  await work();
  delays.disable();
  return delays.max / 1e9;
}

export const largeFile: Benchmark = (sized) =>
  withGitServer(async (server) => {
    const bytes = sized(4 * MEGABYTE);
    const files = { ...appFiles('large'), ...appFiles('small') };
    files['apps/large/values.yaml'] += settings(bytes);
    createRepository(server, 'values', files);

    return withWriter(server, 'values', ['large', 'small'], async ({ write }) => {
      await write('small', 'first');
      let alone: number[] = [];
      const stallAlone = await longestStall(async () => {
        alone = await series(5, (round) => timed(() => write('small', `a${round}`)));
      });

      const beside: number[] = [];
      let seconds: number | undefined;
      const stall = await longestStall(async () => {
        const large = timed(() => write('large', 'v2')).then((taken) => (seconds = taken));
        const hasEnded = large.then(
          () => true,
          () => true,
        );
        do beside.push(await timed(() => write('small', `b${beside.length}`)));
        while (!(await Promise.race([hasEnded, coolDown()])));
        await large;
      });

      const file = `a values file of ${(bytes / MEGABYTE).toFixed(1)} MB`;
      return [
        {
          work: `The event loop's longest stall during a write to ${file}`,
          measured: `${duration(stall)}; the write took ${duration(seconds ?? NaN)}`,
          baseline: `${duration(stallAlone)} with a small one`,
          target: atMost(250, stall * 1000, ' ms'),
        },
        ratio(
          'The slowest write to another app of that branch meanwhile',
          Math.max(...beside),
          Math.max(...alone),
          'alone',
          3,
        ),
      ];
    });
  });
