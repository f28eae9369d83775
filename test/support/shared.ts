// What is slow to start is started once, on first use, for the whole run.
import { attachToRig, type Rig, startRig } from '../../dev/rig/rig.js';
import { freshNamespace, startTemporal } from '../../dev/rig/temporal.js';
import { type Transport, World, type WorldOptions } from '../../dev/rig/world.js';

let rig: Promise<Rig> | undefined;
let temporal: Promise<{ address: string }> | undefined;
const worlds: Partial<Record<Transport, Promise<World>>> = {};

/** Other tests use it too: take unique names, and never stall it. SLIPWAY_TEST_RIG names the rig.json of one that is up. */
export function sharedRig(): Promise<Rig> {
  const stateFile = process.env.SLIPWAY_TEST_RIG;
  return (rig ??= stateFile ? Promise.resolve(attachToRig(stateFile)) : startRig());
}

/** A new namespace, on the rig's Temporal if there is a rig, else on a dev server that the run shares. */
export async function temporalNamespace(): Promise<{ address: string; namespace: string }> {
  temporal ??= rig || process.env.SLIPWAY_TEST_RIG ? sharedRig().then((started) => started.temporal) : startTemporal();
  const { address } = await temporal;
  return { address, namespace: await freshNamespace(address) };
}

/** A world with a running worker, for tests that kill it or need other settings. End it with `killWorker`. */
export async function startWorld(options?: WorldOptions): Promise<World> {
  return (await World.create(await sharedRig(), options)).startWorker();
}

/** Other tests use it too: never kill its worker, or lock all apps. */
export function sharedWorld(via: Transport = 'kubernetes'): Promise<World> {
  return (worlds[via] ??= startWorld({ via }));
}
