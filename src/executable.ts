// What the package's executable and the standalone CLI have in common.
import { runAction } from './action/main.js';
import { main } from './cli/main.js';
import type { Server } from './cli/server-commands.js';

/** Set by scripts/bundle-cli.js, since the standalone CLI has no package.json beside it. */
declare const SLIPWAY_VERSION: string;

/** scripts/action/main.js of any version calls the CLI of any worker by this name, so it must never change. */
const ACTION_COMMAND = 'github-action';

export function runExecutable(server: Omit<Server, 'version'>): void {
  const [, file = '', ...args] = process.argv;
  if (args[0] === ACTION_COMMAND) void runAction(file);
  else void main(args, { ...server, version: SLIPWAY_VERSION });
}
