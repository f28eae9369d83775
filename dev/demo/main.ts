// `npm run demo [-- --keep]`
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { imageOf, sampleApp } from '../rig/apps.js';
import { runScript } from '../rig/lifetime.js';
import { startRig } from '../rig/rig.js';
import { tool } from '../rig/tools.js';
import { BIN, World } from '../rig/world.js';
import { prepareFleet, showFleet } from './fleet.js';
import { say, show } from './show.js';

const checkout = (tag: string): string => `deploy checkout --image ${imageOf('checkout')}:${tag}`;
const quote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

function invite({ rig, url, dir }: World): void {
  const script = [
    'unset SLIPWAY_URL',
    `export TEMPORAL_ADDRESS=${rig.temporal.address} TEMPORAL_NAMESPACE=default TEMPORAL_UI_URL=${rig.temporal.uiUrl}`,
    `export KUBECONFIG=${quote(rig.kubernetes.kubeconfig)}`,
    `slipway() { ${quote(process.execPath)} ${quote(BIN)} "$@"; }`,
    `kubectl() { ${quote(tool('kubectl'))} "$@"; }`,
  ];
  writeFileSync(`${dir}/env.sh`, `${script.join('\n')}\n`);
  say(`It stays up until you press Ctrl-C.

  Status page   ${url}
  Temporal UI   ${rig.temporal.uiUrl}

Try these in another terminal:

  . ${dir}/env.sh
  slipway ${checkout('v4')} --dry-run
  slipway ${checkout('v4-slow5')}
  slipway ${checkout('v5-crash')} --rollback
  slipway rollback checkout
  slipway lock checkout --reason stocktaking --for 1m
  slipway apps
  kubectl get applications,compositions --all-namespaces

A tag can also end in -oom, -probe, -nopull or -unready.`);
}

await runScript(async () => {
  const { keep } = parseArgs({ options: { keep: { type: 'boolean' } } }).values;
  console.log(`Starting Temporal, git, a Kubernetes API server and Argo CD on this machine. All of those are real.
The kubelet is a stand-in: no container runs, and a pod's status follows its image tag.`);
  const rig = await startRig();
  const env = { TEMPORAL_UI_URL: rig.temporal.uiUrl, ...(await prepareFleet(rig)) };
  const world = await World.create(rig, { namespace: 'default', env });
  await Promise.all([world.startWorker(), sampleApp(rig, { name: 'checkout' })]);

  say('The Helm app "checkout" runs v1. First, a good version.');
  await show(world, checkout('v2'));
  say('Now one that never becomes ready. slipway says so, and restores v2.');
  await show(world, `${checkout('v3-unready')} --timeout 10s --rollback`, 1);
  await show(world, 'list');
  await showFleet(world);

  if (keep) {
    invite(world);
    // The servers keep this process alive, and a signal ends it.
    await new Promise(() => {});
  }
  say('Done. `npm run demo -- --keep` leaves it running, with the status page and the Temporal UI.');
  return true;
});
