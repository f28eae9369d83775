#!/usr/bin/env node
// The executable. A deploy's time includes this process's start, so the CLI is one bundle with V8's compiled code
// cached beside it, and the server's code is loaded only by the commands that need it.
import fs = require('node:fs');
import path = require('node:path');
import vm = require('node:vm');
import type * as Cli from './cli/main.js' with { 'resolution-mode': 'import' };

const filename = path.join(__dirname, 'cli.bundle.cjs');
const cacheFile = `${filename}.cache`;

// V8 ignores a cache that another version of it made.
const script = new vm.Script(`(function (module, require) {${fs.readFileSync(filename, 'utf8')}\n})`, {
  filename,
  cachedData: fs.existsSync(cacheFile) ? fs.readFileSync(cacheFile) : undefined,
});
const cli = { exports: {} as typeof Cli };
(script.runInThisContext() as (module: unknown, load: NodeJS.Require) => void)(cli, require);

// Set by the build, which runs one command so that the functions it calls are compiled too.
if (process.env.SLIPWAY_BUILD_CODE_CACHE)
  process.on('exit', () => fs.writeFileSync(cacheFile, script.createCachedData()));

void cli.exports.main(process.argv.slice(2), {
  version: (require('../package.json') as { version: string }).version,
  runWorker: async (options) => (await import('./worker.js')).runWorker(options),
  examine: async (app) => (await import('./doctor.js')).examine(app),
  crdsYaml: async () => (await import('./kube/synthesis/crds.js')).crdsYaml(),
  configSchema: async () => (await import('./config/json-schema.js')).configJsonSchema(),
});
