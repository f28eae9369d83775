// A world with the scheduler on, and what a platform team and its tenants do in it.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import type { CompositionStatus, Synthesis } from '../../../src/domain/synthesis/resources.js';
import {
  type AppOptions,
  createApp,
  type Files,
  MANAGED,
  output,
  pushFiles,
  type Rig,
  scratchDir,
  startWorld,
  tool,
  uniqueName,
  until,
  untilHealthy,
  type World,
} from '../../support/index.js';

const API = '/apis/slipway.dev/v1alpha1';
export const SYNTHESIZERS = `${API}/synthesizers`;
export const COMPOSITIONS = `${API}/namespaces/team-a/compositions`;
export const CONFIG_MAPS = '/api/v1/namespaces/team-a/configmaps';

export class Platform {
  readonly rig: Rig;

  private constructor(
    readonly world: World,
    private readonly functions: string,
  ) {
    this.rig = world.rig;
  }

  /** The worker starts before the CRDs are installed, as it may in a real installation. */
  static async start(): Promise<Platform> {
    const functions = scratchDir('functions');
    writeFileSync(`${functions}/web`, readFileSync(new URL('function.cjs', import.meta.url)), { mode: 0o755 });
    writeFileSync(`${functions}/starts.log`, '');
    const world = await startWorld({ env: { SLIPWAY_FUNCTIONS_DIR: functions, SLIPWAY_SYNTHESIS_COOLDOWN: '0s' } });
    const platform = new Platform(world, functions);
    writeFileSync(`${functions}/crds.yaml`, (await world.cli('crds')).stdout);
    await platform.kubectl('apply', '-f', `${functions}/crds.yaml`);
    await platform.kubectl('wait', '--for=condition=Established', '-f', `${functions}/crds.yaml`);
    return platform;
  }

  /** Leaves nothing that another test's scheduler would pick up. */
  async stop(): Promise<void> {
    await this.world.killWorker('SIGTERM');
    await Promise.all([this.rig.kube.remove(COMPOSITIONS), this.rig.kube.remove(SYNTHESIZERS)]);
  }

  kubectl(...args: string[]): Promise<string> {
    return output(tool('kubectl'), [
      '--kubeconfig',
      this.rig.kubernetes.kubeconfig,
      `--cache-dir=${this.world.dir}/kube`,
      ...args,
    ]);
  }

  /** Returns its name, which is also that of its repository and of the Composition that it accepts. */
  async application(options: AppOptions & { files?: (name: string) => Files } = {}): Promise<string> {
    const name = uniqueName('made');
    const about = `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}-about}\n`;
    pushFiles(this.rig, name, { [`apps/${name}/about.yaml`]: about, ...options.files?.(name) });
    const annotations = {
      ...MANAGED,
      'slipway/composition': `team-a/${name}`,
      'slipway/max-restarts': '1',
      ...options.annotations,
    };
    await createApp(this.rig, name, { ...options, annotations });
    await untilHealthy(this.rig, name);
    return name;
  }

  synthesizer(name: string, spec: object = {}) {
    return this.create(SYNTHESIZERS, 'Synthesizer', name, { function: { name: 'web', args: ['v1'] }, ...spec });
  }

  retag(synthesizer: string, tag: string): Promise<unknown> {
    return this.rig.kube.patch(`${SYNTHESIZERS}/${synthesizer}`, { spec: { function: { args: [tag] } } });
  }

  composition(name: string, spec: object = {}) {
    return this.create(COMPOSITIONS, 'Composition', name, { synthesizer: { name }, application: name, ...spec });
  }

  setValues(name: string, values: object): Promise<unknown> {
    return this.rig.kube.patch(`${COMPOSITIONS}/${name}`, { spec: { values } });
  }

  async status(name: string): Promise<CompositionStatus> {
    return (await this.rig.kube.get(`${COMPOSITIONS}/${name}`)).status ?? {};
  }

  untilVerdict(name: string, reason: Synthesis['reason'], verdict = 'deployed'): Promise<Synthesis> {
    return until(`${name} to be ${verdict} for ${reason}`, async () => {
      const status = await this.status(name);
      const current = status.currentSynthesis;
      if (current?.reason === reason && current.rollout?.status === verdict) return current;
      throw new Error(JSON.stringify(status));
    });
  }

  /** The tag of each render that began for this Composition. */
  renders(name: string): string[] {
    const lines = readFileSync(`${this.functions}/starts.log`, 'utf8').split('\n');
    return lines.filter((line) => line.startsWith(`${name} `)).map((line) => line.slice(name.length + 1));
  }

  /** A Composition whose function has begun, and does not finish before `release`. */
  async stuckInRender(values: object = {}): Promise<{ name: string; id: string; release: () => void }> {
    const name = await this.application();
    const waitWhile = `${this.functions}/${name}.wait`;
    writeFileSync(waitWhile, '');
    await Promise.all([
      this.synthesizer(name, { timeout: '2m' }),
      this.composition(name, { values: { waitWhile, ...values } }),
    ]);
    await until('the render to begin', () => this.renders(name).length > 0);
    const id = `synthesis-${(await this.status(name)).inFlightSynthesis?.uuid}`;
    return { name, id, release: () => rmSync(waitWhile) };
  }

  private create(path: string, kind: string, name: string, spec: object) {
    return this.rig.kube.create(path, { apiVersion: 'slipway.dev/v1alpha1', kind, metadata: { name }, spec });
  }
}
