// The demo's second part: examples/web-service behind three apps.
import { readFileSync } from 'node:fs';
import { build } from 'esbuild';
import type { Composition } from '../../src/domain/synthesis/resources.js';
import { output } from '../rig/processes.js';
import { pushFiles, repoUrl } from '../rig/repos.js';
import type { Rig } from '../rig/rig.js';
import { tool } from '../rig/tools.js';
import { until } from '../rig/wait.js';
import { PROJECT_ROOT, slipway, type World } from '../rig/world.js';
import { say, show } from './show.js';

const EXAMPLE = `${PROJECT_ROOT}examples/web-service`;
const API = '/apis/slipway.dev/v1alpha1';
const SYNTHESIZER = `${API}/synthesizers/web-service`;
const APPS = ['storefront', 'search', 'reviews'];

const example = (name: string): string => readFileSync(`${EXAMPLE}/${name}.yaml`, 'utf8');
const kubectl = (rig: Rig, args: string[], input: string): Promise<string> =>
  output(tool('kubectl'), [...args, '--filename=-'], {
    input,
    env: { KUBECONFIG: rig.kubernetes.kubeconfig, HOME: rig.dir },
  });

/** Installs the CRDs and the example's function. Returns the worker's settings for them. */
export async function prepareFleet(rig: Rig): Promise<Record<string, string>> {
  const functions = `${rig.dir}/functions`;
  await build({ entryPoints: [`${EXAMPLE}/web-service.ts`], outfile: `${functions}/web-service` });
  const crds = (await slipway(['crds'])).stdout;
  await kubectl(rig, ['apply'], crds);
  await kubectl(rig, ['wait', '--for=condition=Established'], crds);
  return { SLIPWAY_FUNCTIONS_DIR: functions, SLIPWAY_SYNTHESIS_COOLDOWN: '2s' };
}

export async function showFleet(world: World): Promise<void> {
  const { rig } = world;
  say('One Synthesizer (examples/web-service) renders three apps. Each is committed and verified like a deploy.');
  pushFiles(rig, 'fleet', Object.fromEntries(APPS.map((name) => [`apps/${name}/.keep`, ''])));
  const application = example('application').replace(/repoURL: .*/, `repoURL: ${repoUrl(rig, 'fleet')}`);
  const members = APPS.flatMap((name) =>
    [application, example('composition')].map((text) => text.replaceAll('storefront', name)),
  );
  await kubectl(rig, ['apply'], [example('synthesizer'), ...members].join('---\n'));
  await until(
    'the Compositions to be deployed',
    async () => {
      const { items } = await rig.kube.get<{ items: Composition[] }>(`${API}/compositions`);
      return items.every(({ status }) => status?.currentSynthesis?.rollout?.status === 'deployed');
    },
    120,
  );
  await show(world, 'compositions');

  say('The Synthesizer now gives them all a sidecar that crashes. The change stops at the first app that it breaks.');
  await rig.kube.patch(SYNTHESIZER, { spec: { function: { args: ['registry.example.com/platform/proxy:v2-crash'] } } });
  await until(
    'the Synthesizer to halt',
    async () => {
      const conditions: { type: string; status: string }[] = (await rig.kube.get(SYNTHESIZER)).status.conditions;
      return conditions.some(({ type, status }) => type === 'Halted' && status === 'True');
    },
    120,
  );
  await show(world, 'compositions');
}
