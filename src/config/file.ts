// The configuration file, from its bytes to data that the schema can check.
import { resolve } from 'node:path';
import { messageOf, UsageError } from '../domain/common/errors.js';
import type { Env } from './context.js';
import { describeMistake } from './mistakes.js';
import { readSmallFile } from './read-file.js';
import { type ParsedYaml, parseYaml, YamlMistake } from './yaml.js';

export interface ConfigFile extends ParsedYaml {
  path: string;
}

export function configPath(env: Env): string | undefined {
  const path = env.SLIPWAY_CONFIG?.trim();
  return path ? resolve(path) : undefined;
}

/** Throws a `UsageError`. */
export function readConfigText(path: string): string {
  try {
    // Decoding drops a byte order mark. YAML counts a lone CR as a line break, but the parser does not.
    return new TextDecoder('utf-8', { fatal: true }).decode(readSmallFile(path)).replace(/\r\n?/g, '\n');
  } catch (error) {
    const problem = error instanceof TypeError ? 'is not UTF-8: save it in that encoding.' : messageOf(error);
    throw new UsageError(`SLIPWAY_CONFIG: ${path} ${problem}`);
  }
}

/** Throws a `UsageError` that names the line. */
export function parseConfigFile(path: string, text: string): ConfigFile {
  try {
    return { path, ...parseYaml(text) };
  } catch (error) {
    throw error instanceof YamlMistake ? new UsageError(describeMistake(path, error)) : error;
  }
}
