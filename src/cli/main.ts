import { Command, CommanderError } from 'commander';
import { messageOf } from '../domain/common/errors.js';
import { EXIT_CODES } from '../domain/rollout/result.js';
import { addAuditCommands } from './audit-commands.js';
import { addBlockCommands } from './block-commands.js';
import { exampleSection } from './command.js';
import { addFleetCommands } from './fleet-commands.js';
import { addLoginCommands } from './login-commands.js';
import { addReleaseCommands } from './release-commands.js';
import { addRolloutCommands } from './rollout-commands.js';
import { addServerCommands, type Server } from './server-commands.js';
import { addStatusCommands } from './status-commands.js';
import { oneLine, printJson, printToStderr } from './terminal.js';

const EPILOGUE = `
Exit codes: 0 deployed or released, 1 failed, 2 usage error, 3 aborted, 4 cancelled, superseded or rejected, 5 refused.
An app is NAME or NAMESPACE/NAME, after ARGO: for another Argo CD.
Commands reach Temporal by TEMPORAL_ADDRESS, or a worker by SLIPWAY_URL, with a login or SLIPWAY_TOKEN.`;

/** By name: the server's code is loaded apart from this bundle, and has its own copy of each class. */
const EXIT_CODE_OF_ERROR: Record<string, number> = {
  UsageError: EXIT_CODES.usage,
  UnknownRollout: EXIT_CODES.usage,
  UnknownRelease: EXIT_CODES.usage,
  NotCounted: EXIT_CODES.refused,
  Refusal: EXIT_CODES.refused,
};

function createProgram(server: Server, commandName?: string): Command {
  const program = new Command('slipway')
    .description('Takes a change to production through git and Argo CD, and tells the truth about what happened.')
    .version(server.version)
    .exitOverride()
    .configureOutput({ outputError: () => undefined })
    .addHelpText(
      'after',
      exampleSection([
        'deploy checkout --image ghcr.io/acme/checkout:1.4.2',
        'release checkout --image ghcr.io/acme/checkout:1.4.2',
        'list checkout',
        'deploy --help',
      ]),
    )
    .addHelpText('after', EPILOGUE);
  const groups = [
    addRolloutCommands,
    addReleaseCommands,
    addStatusCommands,
    addFleetCommands,
    addBlockCommands,
    addLoginCommands,
    addAuditCommands,
    () => addServerCommands(program, server),
  ];
  for (const addCommands of groups) {
    addCommands(program);
    // Declaring the other commands would only slow the start.
    if (program.commands.some((command) => command.name() === commandName)) break;
  }
  return program;
}

/** Says what went wrong in one sentence, and returns the exit code. */
function reportError(error: unknown, json: boolean): number {
  function printError(message: string): void {
    printToStderr(`slipway: ${message}`);
    if (json) printJson({ error: message });
  }

  if (!(error instanceof CommanderError)) {
    printError(messageOf(error));
    return EXIT_CODE_OF_ERROR[error instanceof Error ? error.name : ''] ?? EXIT_CODES.aborted;
  }
  // Commander also throws once it has printed the help or the version.
  if (/help|version/.test(error.code)) return error.exitCode === 0 ? 0 : EXIT_CODES.usage;
  printError(`${oneLine(error.message).replace(/^error: /, '')}; see --help.`);
  return EXIT_CODES.usage;
}

const flushed = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((resolve) => stream.write('', resolve));

export async function main(args: string[], server: Server): Promise<never> {
  // A reader such as `head` may close the pipe; the exit code must still tell the outcome.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
  try {
    await createProgram(server, args[0]).parseAsync(args, { from: 'user' });
  } catch (error) {
    process.exitCode = reportError(error, args.includes('--json'));
  }
  await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
  // Closing connections gracefully would only add to a deploy's time.
  process.exit();
}
