// `npm run demo [-- --keep --containers --screenshots DIRECTORY]`
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { DEFAULT_SETTLE, imageOf, MANAGED, sampleApp } from '../rig/apps.js';
import { runScript } from '../rig/lifetime.js';
import { REAL_NODE, STAND_IN, startRig } from '../rig/rig.js';
import { tool } from '../rig/tools.js';
import { BIN, World } from '../rig/world.js';
import { prepareFleet, showFleet } from './fleet.js';
import { showQueueWorker } from './queue-worker.js';
import { prepareRelease, releaseOf, showRelease } from './release.js';
import { say, show } from './show.js';

const checkout = (tag: string): string => `deploy checkout --image ${imageOf('checkout')}:${tag}`;
const quote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

function printInstructions({ rig, url, dir }: World): void {
  const script = [
    'unset SLIPWAY_URL',
    `export TEMPORAL_ADDRESS=${rig.temporal.address} TEMPORAL_NAMESPACE=default TEMPORAL_UI_URL=${rig.temporal.uiUrl}`,
    `export KUBECONFIG=${quote(rig.kubernetes.kubeconfig)}`,
    `slipway() { ${quote(process.execPath)} ${quote(BIN)} "$@"; }`,
    `kubectl() { ${quote(tool('kubectl'))} "$@"; }`,
  ];
  writeFileSync(`${dir}/env.sh`, `${script.join('\n')}\n`);
  say(`It stays up until you press Ctrl-C.

  The page      ${url}
  Temporal UI   ${rig.temporal.uiUrl}

Try these in another terminal:

  . ${dir}/env.sh
  slipway ${checkout('v4')} --dry-run
  slipway ${checkout('v4-slow5')}
  slipway ${checkout('v5-crash')} --rollback
  slipway rollback checkout
  slipway lock checkout --reason stocktaking --for 1m
  slipway ${releaseOf('v4')} --until staging
  slipway approve cart-v4
  slipway releases
  slipway apps
  kubectl get applications,compositions --all-namespaces

A tag can also end in -oom, -probe, -nopull or -unready.`);
}

await runScript(async () => {
  const options = {
    keep: { type: 'boolean' },
    containers: { type: 'boolean' },
    screenshots: { type: 'string' },
  } as const;
  const { keep, containers, screenshots } = parseArgs({ options }).values;
  console.log('Starting Temporal, git, a Kubernetes API server and Argo CD on this machine. All of those are real.');
  console.log(
    containers
      ? 'So are the kubelet, containerd and the registry. The last word of an image tag decides what its program does.'
      : 'Pods are simulated from their image tags. Pass --containers to run real ones.',
  );
  const rig = await startRig(containers ? REAL_NODE : STAND_IN);
  if (screenshots) {
    // Only this needs Chromium and Gitea.
    const { takeScreenshots } = await import('./screenshots.js');
    await takeScreenshots(rig, screenshots);
    return true;
  }
  const env = { TEMPORAL_UI_URL: rig.temporal.uiUrl, ...(await prepareFleet(rig)), ...prepareRelease() };
  const world = await World.create(rig, { namespace: 'default', env });
  const annotations = { ...MANAGED, ...DEFAULT_SETTLE };
  await Promise.all([world.startWorker(), sampleApp(rig, { name: 'checkout', annotations })]);

  say('The Helm app "checkout" runs v1. First, a good version.');
  await show(world, checkout('v2'));
  say('Now one that never becomes ready. slipway says so, and rolls back to v2.');
  await show(world, `${checkout('v3-unready')} --timeout 10s --rollback`, 1);
  if (containers) await showQueueWorker(world);
  await show(world, 'list');
  await showFleet(world);
  await showRelease(world);

  if (keep) {
    printInstructions(world);
    // The servers keep this process alive, and a signal ends it.
    await new Promise(() => {});
  }
  say('Done. `npm run demo -- --keep` leaves it running, with the page and the Temporal UI.');
  return true;
});
