// Puts names into a PromQL query so that they stay text.
import { type Token, tokensOf } from './promql.js';
import { fill, unfitValue, unknownSubstitutionIn, type Values } from './template.js';

const QUOTES = ['"', "'", '`'];
/** In the replacement of `label_replace`, `${1}` is Prometheus's own. */
const CAPTURE_GROUP = /\$\{\d+\}/g;
const IDENTIFIER = /^[A-Za-z_]\w*$/;

/** The words for the configuration file's mistake, if the query has one that shows without a server. */
export function queryTemplateMistake(query: string): string | undefined {
  const tokens = tokensOf(query).filter(({ kind }) => kind !== 'blank');
  if (tokens.some(({ text }) => QUOTES.includes(text))) return 'has a string without its closing quote.';
  const withoutComments = tokens.map(({ text }) => text).join('');
  return unknownSubstitutionIn(withoutComments.replace(CAPTURE_GROUP, ''));
}

/** Throws a `SubstitutionError`. */
export function fillQuery(query: string, values: Values): string {
  return tokensOf(query)
    .map((token) => fillToken(token, values))
    .join('');
}

function fillToken({ kind, text }: Token, values: Values): string {
  if (kind === 'blank') return text;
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
