import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { messageOf, quoted, UsageError } from '../domain/common/errors.js';
import type { Secret, Secrets } from '../domain/common/secret.js';

export type Env = Record<string, string | undefined>;

/** Reads variables by name; a later name is an alias of the first. An empty variable counts as unset. */
export class Variables {
  constructor(private readonly env: Env) {}

  text(...names: string[]): string | undefined {
    return this.parsed(names, (text) => text);
  }

  parsed<T>(names: string[], parse: (text: string) => T): T | undefined {
    const name = names.find((candidate) => this.env[candidate]?.trim());
    try {
      return name === undefined ? undefined : parse(this.env[name]?.trim() ?? '');
    } catch (error) {
      throw new UsageError(`${name}: ${messageOf(error)}`);
    }
  }

  list(name: string): string[] {
    return (this.text(name) ?? '').split(',').flatMap((entry) => entry.trim() || []);
  }

  flag(...names: string[]): boolean {
    return (
      this.parsed(names, (text) => /^(true|1)$/i.test(matching(text, /^(true|false|1|0)$/i, 'true or false'))) ?? false
    );
  }

  count(...names: string[]): number | undefined {
    return this.parsed(names, (text) => Number(matching(text, /^[1-9]\d{0,6}$/, 'a whole number above 0')));
  }

  url(...names: string[]): string | undefined {
    return this.parsed(names, (text) => {
      // Not quoted: a URL may hold a password.
      if (!/^https?:\/\/[^@]+$/.test(text) || !URL.canParse(text))
        throw new Error('give an http:// or https:// URL, without credentials.');
      return text.replace(/\/+$/, '');
    });
  }

  secret(...names: string[]): Secret | undefined {
    const [name, ...aliases] = names;
    if (name === undefined) return undefined;
    const path = this.parsed([`${name}_FILE`], (file) => (readFileSync(file), file));
    if (path) return async () => (await readFile(path, 'utf8')).trim();
    const value = this.text(name);
    return value ? () => Promise.resolve(value) : this.secret(...aliases);
  }

  /** `name` is a comma-separated list. `single` is not: cut at a comma, a secret would become two weak ones. */
  secrets(name: string, single: string): Secrets | undefined {
    const list = this.secret(name);
    const secret = list ?? this.secret(single);
    if (!secret) return undefined;
    return async () => {
      const text = await secret();
      return (list ? text.split(',') : [text]).flatMap((entry) => entry.trim() || []);
    };
  }
}

export function matching(text: string, pattern: RegExp, wanted: string): string {
  if (!pattern.test(text)) throw new Error(`${quoted(text)} must be ${wanted}.`);
  return text;
}
