// The worker's settings: docs/settings.md describes the variables, and docs/configuration.md the file.
import type { Env } from './config/context.js';
import { configPath, parseConfigFile, readConfigText } from './config/file.js';
import { parseSettings } from './config/parse.js';
import type { Config } from './config/schema.js';

export type { Config };

/** The settings as they are now. Throws a `UsageError` that names each variable, or key and line, at fault. */
export function readConfig(env: Env = process.env): Config {
  const path = configPath(env);
  return parseSettings(env, path ? parseConfigFile(path, readConfigText(path)) : undefined);
}
