import { sampleApp } from '../rig/apps.js';
import { barePusher, refreshUntilHealthy } from './floor.js';
import { alternate, type Benchmark, coolDown, inNewWorld, ratio, timed, timeDeploy } from './measure.js';

export const deploy: Benchmark = (sized) =>
  inNewWorld(async (world) => {
    const { rig } = world;
    const [ours, bare] = await Promise.all([sampleApp(rig), sampleApp(rig)]);
    const push = barePusher(rig, bare);
    async function timeFloor(tag: string): Promise<number> {
      const seconds = await timed(() => {
        push(tag);
        return refreshUntilHealthy(rig, bare, tag);
      });
      await coolDown();
      return seconds;
    }
    const [seconds, floor] = await alternate(
      sized(15),
      (round) => timeDeploy(world, ours, `t${round}`),
      (round) => timeFloor(`t${round}`),
    );
    return [
      ratio('One `slipway deploy`, process start included', seconds, floor, 'for a bare push, refresh and watch', 1.5),
    ];
  });
