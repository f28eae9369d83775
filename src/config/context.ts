// zod gives a schema nothing but its input, so what a secret or a path needs beyond that is kept here during a parse.
import { AsyncLocalStorage } from 'node:async_hooks';

export type Env = Record<string, string | undefined>;

export interface ParseContext {
  env: Env;
  /** Where a relative path in the configuration file starts. */
  directory: string;
}

const storage = new AsyncLocalStorage<ParseContext>();

export function withParseContext<T>(context: ParseContext, parse: () => T): T {
  return storage.run(context, parse);
}

export function parseContext(): ParseContext {
  return storage.getStore() ?? { env: process.env, directory: process.cwd() };
}
