// Parses the YAML of the configuration file, within limits, and finds the line of a key.
import {
  Composer,
  type CST,
  type Document,
  type ErrorCode,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  type YAMLMap,
} from 'yaml';

const MAX_DEPTH = 32;
const MAX_ALIASES = 2000;
/** With every alias expanded. */
const MAX_VALUES = 200_000;

/** Keys and list positions, from the top of the file. */
export type KeyPath = readonly PropertyKey[];

/** `message` continues a sentence that starts with the key, or with "the file" if there is none. */
export class YamlMistake extends Error {
  constructor(
    readonly line: number,
    readonly path: KeyPath,
    message: string,
  ) {
    super(message);
  }
}

export interface ParsedYaml {
  /** Null if the text has nothing but comments. */
  data: unknown;
  /** The line of this key, or else of the nearest one above it. */
  lineOf(path: KeyPath): number;
}

/** In place of the library's messages, some of which quote the text, and so might quote a secret. */
const SYNTAX_ADVICE: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape, so use single quotes',
  BAD_INDENT: 'check the indentation, and that each bracket is closed',
  BAD_SCALAR_START: 'put a value that starts with this character in quotes',
  BLOCK_AS_IMPLICIT_KEY: 'check the indentation, and put a value that holds ": " in quotes',
  MISSING_CHAR: 'a closing quote or bracket, a comma, a colon or a space is missing',
  MULTILINE_IMPLICIT_KEY: 'check the indentation, and that each key is followed by ": "',
  NON_STRING_KEY: 'a key must be text, so put a value that starts with "{" in quotes',
  TAB_AS_INDENT: 'indent with spaces, not tabs',
  TAG_RESOLVE_FAILED: 'put a value that starts with "!" in quotes',
};

/** Throws a `YamlMistake`. */
export function parseYaml(text: string): ParsedYaml {
  const lines = new LineCounter();
  const lineAt = (offset = 0): number => lines.linePos(offset).line;
  const composer = new Composer({ merge: true, stringKeys: true, uniqueKeys: false });
  const documents = [...composer.compose(tokensOf(text, lines), true, text.length)];

  const [syntaxError] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  if (syntaxError) {
    const { line, col } = lines.linePos(syntaxError.pos[0]);
    const advice = SYNTAX_ADVICE[syntaxError.code] ?? 'check the indentation, quotes and brackets';
    throw new YamlMistake(line, [], `is not valid YAML at column ${col}: ${advice}.`);
  }
  const [document, second] = documents.filter((candidate) => !isEmpty(candidate));
  if (second) throw new YamlMistake(lineAt(second.range[0]), [], 'has a second YAML document: remove the "---".');
  if (!document) return { data: null, lineOf: () => 1 };

  new StructureCheck(lineAt).countValues(document.contents, []);
  return {
    data: document.toJS({ maxAliasCount: -1 }),
    lineOf: (path) => lineAt(offsetOf(document.contents, path)),
  };
}

/** As `Parser.parse`, but stops at the first place that is nested too deep. */
function* tokensOf(text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    // The stack also holds the document, and the value that is being read.
    if (parser.stack.length > MAX_DEPTH + 2)
      throw new YamlMistake(lines.linePos(parser.offset - 1).line, [], `is nested more than ${MAX_DEPTH} levels deep.`);
  }
  yield* parser.end();
}

function isEmpty({ contents }: Document): boolean {
  return contents === null || (isScalar(contents) && contents.value === null);
}

const startOf = (node: unknown): number | undefined => (isNode(node) ? node.range?.[0] : undefined);
const nameOf = (key: unknown): string => (isScalar(key) ? String(key.value) : '');

/** Undefined if not even the first key of the path is written out below `node`. */
function offsetOf(node: unknown, [key, ...below]: KeyPath): number | undefined {
  if (isSeq(node) && typeof key === 'number') {
    const item = node.items[key];
    return offsetOf(item, below) ?? startOf(item);
  }
  const pair = isMap(node) ? node.items.find((item) => nameOf(item.key) === key) : undefined;
  return pair && (offsetOf(pair.value, below) ?? startOf(pair.key));
}

/** Refuses repeated keys and bad aliases. The library would too, but names neither the key nor the line. */
class StructureCheck {
  private readonly anchors = new Map<string, { node: unknown; values: number }>();
  private aliases = 0;

  constructor(private readonly lineAt: (offset?: number) => number) {}

  /** How many values `node` stands for, with its aliases expanded. */
  countValues(node: unknown, path: KeyPath): number {
    if (isAlias(node)) {
      const anchor = this.anchors.get(node.source);
      if (!anchor) throw this.mistake(node, path, 'starts with "*" but names no earlier anchor: put it in quotes.');
      if (++this.aliases > MAX_ALIASES) throw this.mistake(node, [], `has more than ${MAX_ALIASES} aliases.`);
      return anchor.values;
    }
    if (!isNode(node)) return 0;
    // An anchor counts only once its value has ended, so that no value can contain itself.
    if (node.anchor) this.anchors.delete(node.anchor);
    let values = 1;
    if (isMap(node)) values += this.countInMap(node, path);
    if (isSeq(node))
      values += node.items.reduce<number>((sum, item, i) => sum + this.countValues(item, [...path, i]), 0);
    if (values > MAX_VALUES)
      throw this.mistake(node, path, `has more than ${MAX_VALUES} values, with its aliases expanded.`);
    if (node.anchor) this.anchors.set(node.anchor, { node, values });
    return values;
  }

  private countInMap(map: YAMLMap, path: KeyPath): number {
    const keys = new Map<string, unknown>();
    let values = 0;
    for (const { key, value } of map.items) {
      // As in `{password: two,parts}`, whose second part must not be repeated as an unknown key.
      if (value === null) throw this.mistake(key, path, 'holds text that is not "key: value".');
      const name = nameOf(key);
      if (keys.has(name)) {
        const firstLine = this.lineAt(startOf(keys.get(name)));
        throw this.mistake(
          key,
          [...path, name],
          `is a duplicate of the key on line ${firstLine}: keep one of the two.`,
        );
      }
      keys.set(name, key);
      values += this.countValues(value, [...path, name]);
      if (name === '<<' && !this.canMerge(value)) throw this.mistake(key, path, 'can merge only mappings with "<<".');
    }
    return values;
  }

  private canMerge(value: unknown): boolean {
    const resolve = (node: unknown): unknown => (isAlias(node) ? this.anchors.get(node.source)?.node : node);
    const source = resolve(value);
    return isSeq(source) ? source.items.map(resolve).every(isMap) : isMap(source);
  }

  private mistake(node: unknown, path: KeyPath, message: string): YamlMistake {
    return new YamlMistake(this.lineAt(startOf(node)), path, message);
  }
}
