import { parseAllDocuments, type ScalarTag } from 'yaml';
import { messageOf } from '../domain/common/errors.js';
import { MAX_FILE_BYTES } from '../domain/common/files.js';
import { RenderError } from '../domain/synthesis/resources.js';
import { beforeParsing } from '../threads/budget.js';

const scalarTag = (tag: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag => ({
  tag: `tag:yaml.org,2002:${tag}`,
  default: true,
  test,
  resolve,
});

/** `defaultMode: 0644` is octal to every Kubernetes tool. */
const OCTAL = scalarTag('int', /^[-+]?0[0-7]+$/, (text) => parseInt(text, 8));
const YAML_1_1_BOOLEANS = [
  scalarTag('bool', /^(y|Y|yes|Yes|YES|on|On|ON)$/, () => true),
  scalarTag('bool', /^(n|N|no|No|NO|off|Off|OFF)$/, () => false),
];

/** Helm's output is read as Helm reads it, with `yes` and `off` as booleans. */
type Dialect = 'function' | 'helm';

function parseYaml(text: string, dialect: Dialect): unknown[] {
  // This much could not be committed anyway.
  if (text.length > MAX_FILE_BYTES) throw new Error('it is too large, since the limit on YAML is 5 MB');
  beforeParsing(text.length);
  const documents = parseAllDocuments(text, {
    schema: 'core',
    customTags: (tags) => [OCTAL, ...(dialect === 'helm' ? YAML_1_1_BOOLEANS : []), ...tags],
    resolveKnownTags: false,
    merge: true,
    stringKeys: true,
    intAsBigInt: true,
    // Charts do repeat labels, and the last one wins in Kubernetes too.
    uniqueKeys: false,
    logLevel: 'error',
  });
  return documents.map((document) => {
    if (document.errors[0]) throw document.errors[0];
    return document.toJS() as unknown;
  });
}

function parseJson(text: string): unknown[] | undefined {
  // JSON.parse would round a 64-bit integer.
  if (/[:,[]\s*-?\d{16}/.test(text)) return undefined;
  try {
    return [JSON.parse(text) as unknown];
  } catch {
    return undefined;
  }
}

/** The documents in a renderer's output, empty ones left out. An integer may be a bigint. */
export function parseOutput(output: Buffer, dialect: Dialect): unknown[] {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(output);
    return (parseJson(text) ?? parseYaml(text, dialect)).filter((document) => document !== null);
  } catch (error) {
    const [cause = ''] = messageOf(error).split('\n');
    throw new RenderError(`The output is invalid as JSON and as YAML: ${cause.slice(0, 200).replace(/[:.]$/, '')}.`);
  }
}
