import { Composer, type CST, type Document, Lexer, Parser } from 'yaml';
import { beforeParsing } from '../../threads/budget.js';
import { backOverSpace, lineStart, splice } from './text.js';

// The failsafe schema leaves each scalar as text, and Helm lets the last of two equal keys win.
const OPTIONS = { schema: 'failsafe', uniqueKeys: false, strict: false } as const;
/** How much text may be parsed again, in all, for the sake of lines that are indented too little. */
const MAX_REPARSED = 1024 * 1024;
const MAX_JOINS = 200;

export const MAX_DEPTH = 100;
export const TOO_DEEP = `nests deeper than ${MAX_DEPTH} levels`;
/** The parser needs some hundred bytes for each token. */
const MAX_TOKENS = 2_000_000;

/** The text cannot be read, or cannot be edited as asked. The message completes "The file ...". */
export class YamlError extends Error {}

interface Parsed {
  documents: Document.Parsed[];
  error?: { offset: number; code: string; message: string };
}

/** Counting is several times quicker than parsing. */
function refuseTooManyTokens(text: string): void {
  beforeParsing(text.length);
  const lexemes = new Lexer().lex(text);
  for (let count = 0; !lexemes.next().done; count++)
    if (count >= MAX_TOKENS) throw new YamlError(`has more than ${MAX_TOKENS} YAML tokens`);
}

/** Depth is checked on the way: a few megabytes of brackets would fill the worker's memory first. */
function* tokensOf(text: string): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    if (parser.stack.length > 2 * MAX_DEPTH) throw new YamlError(TOO_DEEP);
    yield* parser.next(lexeme);
  }
  yield* parser.end();
}

function parse(text: string): Parsed {
  beforeParsing(text.length);
  const parsed: Parsed = { documents: [] };
  const composer = new Composer(OPTIONS);
  // Its own handler builds an Error for every fault, which for a file of nonsense takes a gigabyte.
  Object.assign(composer, {
    onError(where: number | number[] | { offset: number }, code: string, message: string, isWarning?: boolean) {
      const offset = typeof where === 'number' ? where : Array.isArray(where) ? (where[0] ?? 0) : where.offset;
      if (!isWarning) parsed.error ??= { offset, code, message };
    },
  });
  for (const token of tokensOf(text)) {
    if (token.type === 'error') parsed.error ??= { ...token, code: 'UNEXPECTED_TOKEN' };
    else parsed.documents.push(...composer.next(token));
    if (parsed.error) return parsed;
  }
  parsed.documents.push(...composer.end(true, text.length));
  return parsed;
}

/** The text with blanks for the line break at which a quote or bracket was cut off, so that no offset moves. */
function joinedAt(text: string, { error }: Parsed): string | undefined {
  if (!error || !/^Missing closing|sufficiently indented/.test(error.message)) return undefined;
  const end = backOverSpace(text, error.offset);
  const gap = /^\s*/.exec(text.slice(end))?.[0] ?? '';
  const mayEndInComment = /(^|\s)#/.test(text.slice(lineStart(text, end), end));
  if (!gap.includes('\n') || mayEndInComment) return undefined;
  return splice(text, end, end + gap.length, ' '.repeat(gap.length));
}

/** Helm and Kustomize let the lines inside quotes and brackets start in any column, which the standard does not. */
export function parseDocuments(text: string): Parsed {
  // A shorter text cannot have that many.
  if (2 * text.length > MAX_TOKENS) refuseTooManyTokens(text);
  const first = parse(text);
  let joined = joinedAt(text, first);
  for (let left = Math.min(MAX_JOINS, MAX_REPARSED / text.length); joined !== undefined && left >= 1; left--) {
    const parsed = parse(joined);
    if (!parsed.error) return parsed;
    joined = joinedAt(joined, parsed);
  }
  return first;
}
