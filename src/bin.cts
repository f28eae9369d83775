#!/usr/bin/env node
// The executable. A deploy's time includes this process's start, so the CLI is bundled, and the server's code is
// loaded only by the commands that need it.
import type * as Cli from './cli/main.js' with { 'resolution-mode': 'import' };
import type { Server } from './cli/server-commands.js' with { 'resolution-mode': 'import' };

/** `cli/main.ts` and its imports, as scripts/build.js bundles them. */
const CLI_BUNDLE = './cli.bundle/main.js';

const server: Server = {
  version: (require('../package.json') as { version: string }).version,
  runWorker: async (options) => (await import('./worker.js')).runWorker(options),
  examine: async (app) => (await import('./doctor.js')).examine(app),
  crdsYaml: async () => (await import('./kube/synthesis/crds.js')).crdsYaml(),
  configSchema: async () => (await import('./config/json-schema.js')).configJsonSchema(),
};

void import(CLI_BUNDLE).then((cli: typeof Cli) => cli.main(process.argv.slice(2), server));
