// As much of PromQL's syntax as slipway needs. Prometheus itself says whether a query is valid.
import { parseDuration } from '../domain/common/duration.js';

/** A comment, a string in any kind of quotes, a range, a word or number, white space, or an operator. */
const TOKEN = /#[^\n\r]*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|\[[\w\s:.]*\]|(?:[\w:.]|\$\{\w+\})+|\s+|[=!]~|./gs;

const BEFORE_LABEL_LIST = /^(by|without|on|ignoring|group_left|group_right)$/i;
const KEYWORD = /^(and|or|unless|atan2|bool|offset|inf|nan)$/i;
const METRIC_NAME = /^[A-Za-z_:][\w:]*$/;
/** After a selector, each makes it read another time than the present. */
const OTHER_TIME = /^(\[|@$|offset$)/i;
const REGEX_ARGUMENT_OF_LABEL_REPLACE = 4;

export interface Token {
  /** A `regex` is a string that Prometheus reads as one. `blank` is white space or a comment. */
  kind: 'blank' | 'code' | 'string' | 'regex';
  text: string;
  /** The function or keyword whose brackets it stands in, or `{`. */
  within?: string;
}

/** Their texts add up to the query. */
export function tokensOf(query: string): Token[] {
  const open: { name: string; argument: number }[] = [];
  let previous = '';
  return (query.match(TOKEN) ?? []).map((text): Token => {
    if (/^[#\s]/.test(text)) return { kind: 'blank', text };
    const inner = open.at(-1);
    const isString = /^["'`]./s.test(text);
    const isRegex =
      /^[=!]~$/.test(previous) ||
      (inner?.name === 'label_replace' && inner.argument === REGEX_ARGUMENT_OF_LABEL_REPLACE);
    if (text === '(') open.push({ name: previous, argument: 0 });
    if (text === '{') open.push({ name: '{', argument: 0 });
    if (text === ')' || text === '}') open.pop();
    if (text === ',' && inner) inner.argument++;
    previous = text;
    if (!isString) return { kind: 'code', text, within: inner?.name };
    return { kind: isRegex ? 'regex' : 'string', text, within: inner?.name };
  });
}

/** Those that read the latest sample of one metric's series, such as `errors{app="shop"}`. */
export function instantSelectorsOf(query: string): string[] {
  const tokens = tokensOf(query).filter(({ kind }) => kind !== 'blank');
  const textAt = (index: number): string => tokens[index]?.text ?? '';
  const selectors = tokens.flatMap((token, start) => {
    const hasName = isMetricName(token, textAt(start + 1));
    const isUnnamed = token.text === '{' && !isMetricName(tokens[start - 1], '{');
    if (!hasName && !isUnnamed) return [];
    const hasMatchers = isUnnamed || textAt(start + 1) === '{';
    const end = hasMatchers ? tokens.findIndex(({ text }, index) => index > start && text === '}') : start;
    const texts = tokens.slice(start, end + 1).map(({ text }) => text);
    const isOneMetric = hasName || texts.some((text, index) => text === '__name__' && texts[index + 1] === '=');
    return isOneMetric && !OTHER_TIME.test(textAt(end + 1)) ? texts.join('') : [];
  });
  return [...new Set(selectors)];
}

function isMetricName(token: Token | undefined, next: string): boolean {
  if (token?.kind !== 'code' || !METRIC_NAME.test(token.text)) return false;
  const { text, within = '' } = token;
  const isLabel = within === '{' || BEFORE_LABEL_LIST.test(within);
  const isCall = next === '(' || /^(by|without)$/i.test(next);
  return !isLabel && !isCall && !KEYWORD.test(text) && !BEFORE_LABEL_LIST.test(text);
}

/** Milliseconds: 5 minutes for `rate(errors[5m])`, and 0 for a query without a range. */
export function longestWindowOf(query: string): number {
  const ranges = tokensOf(query).flatMap(({ text }) => /^\[\s*(\w+)/.exec(text)?.[1] ?? []);
  return Math.max(0, ...ranges.map((range) => parseDuration(range) ?? 0));
}
