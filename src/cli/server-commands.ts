import type { Command } from 'commander';
import type { Diagnosis } from '../domain/common/diagnosis.js';
import { command, commandWithoutJson, type JsonFlag } from './command.js';
import { describeChecks } from './tables.js';
import { print, printAnswer, printJson } from './terminal.js';

/** The server's side of the package, which the executable loads only when one of these is called. */
export interface Server {
  version: string;
  runWorker(options: { embedded?: boolean }): Promise<void>;
  examine(app?: string): Promise<Diagnosis[]>;
  crdsYaml(): Promise<string>;
  configSchema(): Promise<object>;
}

export function addServerCommands(program: Command, server: Server): void {
  commandWithoutJson(program, 'worker', 'run the server; its settings are environment variables and SLIPWAY_CONFIG', [
    'worker',
    'worker --embedded',
  ])
    .option('--embedded', 'also run a Temporal dev server with its UI, kept in the data directory')
    .action((flags: { embedded?: boolean }) => server.runWorker(flags));

  command(program, 'doctor [app]', "check the worker's settings, and say how to fix what is wrong", [
    'doctor',
    'doctor checkout',
  ]).action(async (app: string | undefined, { json }: JsonFlag) => {
    const checks = await server.examine(app);
    printAnswer(checks, json, describeChecks);
    process.exitCode = checks.every(({ ok }) => ok) ? 0 : 1;
  });

  commandWithoutJson(program, 'crds', 'print the Synthesizer and Composition CRDs', [
    'crds | kubectl apply -f -',
  ]).action(async () => print((await server.crdsYaml()).trimEnd()));

  command(program, 'config-schema', 'print the JSON Schema of the configuration file', [
    'config-schema > slipway.schema.json',
  ]).action(async () => printJson(await server.configSchema()));
}
