#!/usr/bin/env node
// The standalone CLI, which scripts/bundle-cli.js makes into dist/slipway.cjs: one file that needs only Node, and
// reaches slipway over HTTP.
import { UsageError } from './domain/common/errors.js';
import { runExecutable } from './executable.js';

const needsPackage = (command: string) => (): never => {
  throw new UsageError(
    `"slipway ${command}" needs the server's code, which the standalone CLI lacks: run it from slipway's package or image.`,
  );
};

runExecutable({
  runWorker: needsPackage('worker'),
  examine: needsPackage('doctor'),
  crdsYaml: needsPackage('crds'),
  configSchema: needsPackage('config-schema'),
});
