// Puts names into a PromQL query so that they stay text.
import { fill, unfitValue, unknownSubstitutionIn, type Values } from './template.js';

/** A comment, a string in any of the three kinds of quotes, or the text up to the next of these. */
const TOKEN = /#[^\n\r]*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|[^#"'`]+|./gs;
const QUOTES = ['"', "'", '`'];
/** In the replacement of `label_replace`, `${1}` is Prometheus's own. */
const CAPTURE_GROUP = /\$\{\d+\}/g;
const IDENTIFIER = /^[A-Za-z_]\w*$/;

interface Part {
  kind: 'comment' | 'code' | 'string' | 'regex';
  text: string;
}

function partsOf(query: string): Part[] {
  let previous = '';
  const calls: { name: string; argument: number }[] = [];
  return (query.match(TOKEN) ?? []).map((text): Part => {
    if (text.startsWith('#')) return { kind: 'comment', text };
    if (QUOTES.includes(text.charAt(0))) {
      const call = calls.at(-1);
      const isRegex = /[=!]~$/.test(previous) || (call?.name === 'label_replace' && call.argument === 4);
      previous = text;
      return { kind: isRegex ? 'regex' : 'string', text };
    }
    previous = text.trim() || previous;
    for (const [, name = '', mark] of text.matchAll(/(?:\b(\w+)\s*)?([(){},])/g)) {
      const call = calls.at(-1);
      if (mark === '(' || mark === '{') calls.push({ name, argument: 0 });
      else if (mark !== ',') calls.pop();
      else if (call) call.argument++;
    }
    return { kind: 'code', text };
  });
}

/** The words for the configuration file's mistake, if the query has one that shows without a server. */
export function queryTemplateMistake(query: string): string | undefined {
  const parts = partsOf(query).filter(({ kind }) => kind !== 'comment');
  if (parts.some(({ text }) => QUOTES.includes(text))) return 'has a string without its closing quote.';
  const withoutComments = parts.map(({ text }) => text).join('');
  return unknownSubstitutionIn(withoutComments.replace(CAPTURE_GROUP, ''));
}

/** Throws a `SubstitutionError`. */
export function fillQuery(query: string, values: Values): string {
  return partsOf(query)
    .map((part) => fillPart(part, values))
    .join('');
}

function fillPart({ kind, text }: Part, values: Values): string {
  if (kind === 'comment') return text;
  return fill(text, values, (value, variable) => {
    if (kind === 'code') {
      // A hyphen would be a subtraction.
      if (!IDENTIFIER.test(value)) throw unfitValue(variable, value, 'its query outside quotes');
      return value;
    }
    const literal = kind === 'regex' ? value.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&') : value;
    if (!text.startsWith('`')) return literal.replace(/[\\"'\n\r]/g, hexEscape);
    if (value.includes('`')) throw unfitValue(variable, value, 'a raw string of its query');
    return literal;
  });
}

/** Unlike a backslash before a quote, it is valid in both kinds of quotes. */
const hexEscape = (character: string): string => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`;
