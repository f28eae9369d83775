// The generated file: the same manifests always give the same bytes, and Argo CD reads back the same values.
import { serialize } from 'node:v8';
import { Document, type Pair, type Scalar, visit } from 'yaml';
import { MAX_FILE_BYTES } from '../domain/common/files.js';
import { RenderError } from '../domain/synthesis/resources.js';
import { beforeParsing } from '../threads/budget.js';
import { imagesOf, type Manifest, manifestsOf } from './manifests.js';
import { parseOutput } from './parse.js';

const FIRST_KEYS = ['apiVersion', 'kind', 'name', 'namespace', 'metadata'];
const ARGO_SKIP_MARKER = '+argocd:skip-file-rendering';

// Argo CD reads YAML 1.1, where `no`, `1_000`, `0X1F` and `<<` are not strings. Only plainly harmless text goes unquoted.
const SAFE_UNQUOTED = /^(?!(y|n|yes|no|on|off|true|false|null)$)[a-z/][\w./:@ =-]*$/i;
const MULTILINE_ASCII = /^[!-~][ -~]*\n[ -~\n\t]*$/;
/** A block scalar would lose or blur this whitespace. */
const TRAILING_WHITESPACE = /[ \t]\n|\s\s$|[ \t]$/;
/** YAML 1.1 forbids these characters or takes them for line breaks, and the yaml package does not escape them. */
const NEEDS_ESCAPE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

function compareKeys(one: Pair, other: Pair): number {
  const [a, b] = [one, other].map(({ key }) => String((key as Scalar).value)) as [string, string];
  const rank = (key: string): number => (FIRST_KEYS.includes(key) ? FIRST_KEYS.indexOf(key) : FIRST_KEYS.length);
  return rank(a) - rank(b) || (a < b ? -1 : 1);
}

function toYaml(manifest: Manifest): string {
  const document = new Document(manifest, { aliasDuplicateObjects: false, sortMapEntries: compareKeys });
  visit(document, {
    Scalar(role, node) {
      if (typeof node.value !== 'string' || SAFE_UNQUOTED.test(node.value)) return;
      const asBlock = role !== 'key' && MULTILINE_ASCII.test(node.value) && !TRAILING_WHITESPACE.test(node.value);
      node.type = asBlock ? 'BLOCK_LITERAL' : 'QUOTE_DOUBLE';
    },
  });
  return document
    .toString({ lineWidth: 0, doubleQuotedAsJSON: true })
    .replace(NEEDS_ESCAPE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function generatedFile(composition: string, manifests: Manifest[]): Buffer {
  beforeParsing(serialize(manifests).length);
  const header = `# Rendered by slipway for Composition ${composition}. The next render overwrites any edit.\n`;
  const file = Buffer.from(header + manifests.map(toYaml).join('---\n'));
  if (file.length > MAX_FILE_BYTES)
    throw new RenderError('The output is too large: the limit on a generated file is 5 MB. Split the Composition.');
  if (file.includes(ARGO_SKIP_MARKER))
    throw new RenderError(
      `The output contains "${ARGO_SKIP_MARKER}", so Argo CD would ignore all of it: remove that text.`,
    );
  return file;
}

/** None for a file that is missing, or that someone has edited into something else. */
export function imagesInFile(file: Buffer | undefined): string[] {
  try {
    return file ? imagesOf(manifestsOf(parseOutput(file, 'function'))) : [];
  } catch {
    return [];
  }
}
