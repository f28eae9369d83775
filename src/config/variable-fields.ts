// The kinds of value that an environment variable may have. The message for a bad one starts with the variable's name.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import { messageOf, quoted } from '../domain/common/errors.js';
import { withoutCredentials } from '../domain/common/files.js';
import type { Secret, Secrets } from '../domain/common/secret.js';
import { NOT_A_PREFIX, parseRemote } from '../git/remote.js';
import { secretInFile } from './fields.js';

export interface Variable {
  /** The name under which it was found, which may be an alias. */
  name: string;
  text: string;
}

export interface SecretVariable extends Variable {
  /** Whether `text` is the path of the secret's file. */
  isPath: boolean;
}

export interface SecretListVariable extends SecretVariable {
  isList: boolean;
}

/** A field whose value `parse` makes of a variable. What `parse` throws becomes the message. */
export function parsed<T, V extends Variable = Variable>(parse: (text: string, variable: V) => T): z.ZodType<T, V> {
  return z.custom<V>().transform((variable, context) => {
    try {
      return parse(variable.text, variable);
    } catch (error) {
      context.addIssue(`${variable.name}: ${messageOf(error)}`);
      return z.NEVER;
    }
  });
}

function matching(text: string, pattern: RegExp, wanted: string): string {
  if (!pattern.test(text)) throw new Error(`${quoted(text)} must be ${wanted}.`);
  return text;
}

function splitAtCommas(text: string): string[] {
  return text.split(',').flatMap((entry) => entry.trim() || []);
}

function toSecret(text: string, { isPath }: SecretVariable): Secret {
  if (!isPath) return () => Promise.resolve(text);
  // Read once now, so that a wrong path stops the start.
  readFileSync(text);
  return secretInFile(text);
}

export const text = parsed((value) => value);
export const path = parsed((value) => resolve(value));
export const list = parsed(splitAtCommas);
export const flag = parsed((value) => /^(true|1)$/i.test(matching(value, /^(true|false|1|0)$/i, 'true or false')));
export const count = parsed((value) => Number(matching(value, /^[1-9]\d{0,6}$/, 'a whole number above 0')));
export const secret = parsed(toSecret);

export const secretList = parsed((value, variable: SecretListVariable): Secrets => {
  const read = toSecret(value, variable);
  return async () => {
    const content = await read();
    return variable.isList ? splitAtCommas(content) : [content].filter(Boolean);
  };
});

export const url = parsed((value) => {
  // Not quoted: a URL may hold a password.
  if (!/^https?:\/\/[^@]+$/.test(value) || !URL.canParse(value))
    throw new Error('give an http:// or https:// URL, without credentials.');
  return value.replace(/\/+$/, '');
});

export const gitUrls = parsed((value) => {
  const urls = splitAtCommas(value);
  const malformed = urls.find((prefix) => !parseRemote(prefix));
  if (malformed) throw new Error(`${quoted(withoutCredentials(malformed))} ${NOT_A_PREFIX}`);
  return urls;
});

export const logLevel = parsed((value) =>
  matching(value.toLowerCase(), /^(debug|info|warn|error)$/, 'debug, info, warn or error'),
);

export const listenAddress = parsed((value) => {
  const [, host, port] = /^(.*):(\d{1,5})$/.exec(value) ?? [];
  if (host === undefined || Number(port) > 65535)
    throw new Error(`${quoted(value)} must be host:port, such as 127.0.0.1:8080.`);
  return { host: host.replace(/^\[(.*)\]$/, '$1') || '0.0.0.0', port: Number(port) };
});

/** Node takes a zone that it does not know for UTC, which would silently move the freeze windows by hours. */
export const timeZone = parsed((value) => {
  try {
    return new Intl.DateTimeFormat('en-US', { timeZone: value.replace(/^:/, '') }).resolvedOptions().timeZone;
  } catch {
    throw new Error(
      `${quoted(value)} must be a zone such as Europe/Berlin or UTC, since SLIPWAY_FREEZE is read in it.`,
    );
  }
});
