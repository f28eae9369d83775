import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import { connect, type Slipway } from '../client.js';
import { parseBaseUrl } from '../client/http-transport.js';
import { logIn } from '../client/login.js';
import { removeLogin, storeLogin } from '../client/stored-login.js';
import { UsageError } from '../domain/common/errors.js';
import { EXIT_CODES } from '../domain/rollout/result.js';
import { command, type JsonFlag, withClient } from './command.js';
import { printAnswer, printToStderr, table } from './terminal.js';

type Identity = Awaited<ReturnType<Slipway['whoami']>>;

const CREDENTIALS: Record<Identity['kind'], string> = {
  anonymous: 'no credential',
  'deploy-token': 'the deploy token',
  jwt: 'a shared-secret JWT',
  issuer: "an issuer's token",
  login: 'a login',
  temporal: 'access to Temporal',
};

const OPENERS: Record<string, string[]> = { darwin: ['open'], win32: ['rundll32', 'url.dll,FileProtocolHandler'] };

function describeIdentity({ kind, subject, name, expiresAt, rejection, grants }: Identity): string {
  const who = [subject ?? 'An unnamed caller', name && `(${name})`].filter(Boolean).join(' ');
  const rows = grants.map(({ allow, apps }) => [allow.join(', '), apps.join(', ')]);
  const heading = rejection ?? `${who}, with ${CREDENTIALS[kind] ?? kind}${expiresAt ? `, until ${expiresAt}` : ''}.`;
  return `${heading}\n${table(['MAY', 'APPS'], rows, 'No grant allows anything.')}`;
}

function workerUrl(): string {
  const url = process.env.SLIPWAY_URL;
  if (!url) throw new UsageError('A login is for one worker: set SLIPWAY_URL to its address.');
  return parseBaseUrl(url);
}

/** A failure does not matter, since the address is printed too. */
function openBrowser(url: string): void {
  const { BROWSER: chosen } = process.env;
  const [program = 'xdg-open', ...args] = chosen ? [chosen] : (OPENERS[process.platform] ?? []);
  spawn(program, [...args, url], { stdio: 'ignore', detached: true })
    .on('error', () => undefined)
    .unref();
}

async function login({ json, browser }: JsonFlag & { browser: boolean }): Promise<void> {
  const url = workerUrl();
  const token = await logIn(url, (address, paste) => {
    printToStderr(`Sign in at ${address}`);
    printToStderr(
      'If your browser is on another machine, it ends at a page that does not load: paste that address here.',
    );
    // Line editing by Node, since a terminal's own cuts a line of this length short.
    const input = createInterface({ input: process.stdin, output: process.stderr, prompt: '' });
    input.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
    input.on('line', (line) => {
      if (line.trim() && !paste(line)) printToStderr('That is not the address: it starts with http://127.0.0.1.');
    });
    if (browser) openBrowser(address);
  });
  await storeLogin(url, process.env, token);
  if (process.env.SLIPWAY_TOKEN || process.env.SLIPWAY_TOKEN_FILE)
    printToStderr('SLIPWAY_TOKEN takes the place of this login for as long as it is set.');
  printAnswer(await connect({ SLIPWAY_URL: url, SLIPWAY_TOKEN: token }).whoami(), json, describeIdentity);
}

export function addLoginCommands(program: Command): void {
  command(program, 'login', 'sign in to the worker at SLIPWAY_URL, through your browser', ['login'])
    .option('--no-browser', 'only print the address')
    .action(login);

  command(program, 'logout', 'forget your login to the worker at SLIPWAY_URL', ['logout']).action(
    async ({ json }: JsonFlag) =>
      printAnswer({ removed: await removeLogin(workerUrl(), process.env) }, json, ({ removed }) =>
        removed ? 'You are signed out.' : 'You were not signed in.',
      ),
  );

  command(program, 'whoami', 'show who you are to slipway, and what you may do', ['whoami']).action(
    withClient(async (slipway, { json }: JsonFlag) => {
      const identity = await slipway.whoami();
      printAnswer(identity, json, describeIdentity);
      return identity.rejection ? EXIT_CODES.usage : 0;
    }),
  );
}
