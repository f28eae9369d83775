#!/usr/bin/env node
// The package's executable, which scripts/bundle-cli.js makes into dist/bin.cjs. The server's code stays out of that
// bundle, and is loaded only by the commands that need it.
import { runExecutable } from './executable.js';

runExecutable({
  runWorker: async (options) => (await import('./worker.js')).runWorker(options),
  examine: async (app) => (await import('./doctor.js')).examine(app),
  crdsYaml: async () => (await import('./kube/synthesis/crds.js')).crdsYaml(),
  configSchema: async () => (await import('./config/json-schema.js')).configJsonSchema(),
});
