import { run } from '../rig/processes.js';
import { BIN, type World } from '../rig/world.js';

export const say = (text: string): void => console.log(`\n${text}`);

/** Runs a command of the CLI with its output shown, and fails unless it exits with `expectedCode`. */
export async function show(world: World, command: string, expectedCode = 0): Promise<void> {
  say(`$ slipway ${command}`);
  const running = run(process.execPath, [BIN, ...command.split(' ')], { env: world.clientEnv });
  for (const stream of [running.child.stdout, running.child.stderr])
    stream?.on('data', (text) => process.stdout.write(text));
  const { code } = await running;
  if (code !== 0) console.log(`(exit ${code})`);
  if (code !== expectedCode) throw new Error(`The demo expected exit ${expectedCode}.`);
}
