// What is slow to start is started once, on first use, for the whole run.
import { attachToRig, type Rig, type RigNode, STAND_IN, startRig } from '../../dev/rig/rig.js';
import { freshNamespace, startTemporal } from '../../dev/rig/temporal.js';
import { type Transport, World, type WorldOptions } from '../../dev/rig/world.js';

let rig: Promise<Rig> | undefined;
let temporal: Promise<{ address: string }> | undefined;
const worlds: Record<string, Promise<World>> = {};

/** Other tests use this rig too: take unique names, and never stall it. SLIPWAY_TEST_RIG names the rig.json of one that is up. */
export async function sharedRig(node: RigNode = STAND_IN): Promise<Rig> {
  const stateFile = process.env.SLIPWAY_TEST_RIG;
  const started = await (rig ??= stateFile ? Promise.resolve(attachToRig(stateFile)) : startRig(node));
  if (started.node.kind !== node.kind) {
    throw new Error(
      `This run's rig has the ${started.node.kind} node. Run the tests for the ${node.kind} one separately.`,
    );
  }
  return started;
}

/** A new namespace, on the rig's Temporal if there is a rig, else on a dev server that the run shares. */
export async function temporalNamespace(): Promise<{ address: string; namespace: string }> {
  const running = rig ?? (process.env.SLIPWAY_TEST_RIG ? sharedRig() : undefined);
  temporal ??= running ? running.then((started) => started.temporal) : startTemporal();
  const { address } = await temporal;
  return { address, namespace: await freshNamespace(address) };
}

/** A world with a running worker, for tests that kill it or need other settings. End it with `killWorker`. */
export async function startWorld(options?: WorldOptions, node?: RigNode): Promise<World> {
  return (await World.create(await sharedRig(node), options)).startWorker();
}

/** Other tests use this world too: never kill its worker, or lock all apps. */
export function sharedWorld(via: Transport = 'kubernetes', node: RigNode = STAND_IN): Promise<World> {
  return (worlds[`${node.kind} ${via}`] ??= startWorld({ via }, node));
}
