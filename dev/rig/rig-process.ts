// Runs a rig in the folder given as its argument, writes rig.json there, and ends when its parent does.
import { renameSync, writeFileSync } from 'node:fs';
import { startArgo } from './argo.js';
import { startGitServer } from './git-server.js';
import { startKubernetes } from './kubernetes.js';
import { exitOnSignals } from './lifetime.js';
import { startDaemon } from './processes.js';
import type { Launch, RigState } from './rig.js';
import { startTemporal } from './temporal.js';
import { pathWithTools, tool } from './tools.js';

const [, , dir = '.'] = process.argv;
exitOnSignals('SIGTERM', 'SIGINT', 'SIGHUP');
process.stdin.on('end', () => process.kill(process.pid, 'SIGHUP')).resume();

const pids: Record<string, number> = {};
const launch: Launch = (name, program, args, env) => {
  const logFile = `${dir}/logs/${name}.log`;
  const daemon = startDaemon(tool(program), args, { logFile, env: { PATH: pathWithTools(), HOME: dir, ...env } });
  pids[name] = daemon.pid;
  return daemon;
};

const [{ git }, kubernetes, { address, uiUrl, pid }] = await Promise.all([
  startGitServer(`${dir}/git`),
  startKubernetes(dir, launch),
  startTemporal(`${dir}/logs/temporal.log`),
]);
const argo = await startArgo({ dir, git, kubernetes }, launch);
const state: RigState = {
  dir,
  pid: process.pid,
  pids: { ...pids, temporal: pid },
  git,
  kubernetes,
  argo,
  temporal: { address, uiUrl },
};
writeFileSync(`${dir}/rig.json.new`, JSON.stringify(state, null, 2));
renameSync(`${dir}/rig.json.new`, `${dir}/rig.json`);
