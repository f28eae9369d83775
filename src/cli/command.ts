import type { Command } from 'commander';
import { connect, type Slipway } from '../client.js';
import { checkApp } from '../domain/common/validation.js';

export interface JsonFlag {
  json?: boolean;
}

/** A subcommand that takes `--json` and shows examples under its help. */
export function command(program: Command, usage: string, description: string, examples: string[]): Command {
  return commandWithoutJson(program, usage, description, examples).option('--json', 'print one JSON value on stdout');
}

export function commandWithoutJson(program: Command, usage: string, description: string, examples: string[]): Command {
  return program.command(usage).description(description).addHelpText('after', exampleSection(examples));
}

export function exampleSection(examples: string[]): string {
  return `\nExamples:\n${examples.map((example) => `  slipway ${example}`).join('\n')}`;
}

/** Makes a command's action of a function that needs a client and may return an exit code. */
export function withClient<Args extends unknown[]>(
  action: (slipway: Slipway, ...args: Args) => Promise<number | void>,
): (...args: Args) => Promise<void> {
  return async (...args) => {
    process.exitCode = (await action(connect(), ...args)) ?? 0;
  };
}

/** Reports a typo without asking a worker, and keeps a script's empty variable from meaning every app. */
export function checkOptionalApp(app: string | undefined): string | undefined {
  return app === undefined ? app : checkApp(app);
}
