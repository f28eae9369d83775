// Unquoted scalars under YAML 1.1, which is what Helm, Kustomize and Kubernetes read.

const NULL = /^(~|null|Null|NULL|)$/;
const TRUE = /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/;
const FALSE = /^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/;
const NUMBER = /^(0x[0-9a-f]+|0o[0-7]+|0b[01]+|\d+(\.\d*)?(e[-+]?\d+)?)$/i;
/** Dates, base 60, and numbers that only some parsers see. */
const AMBIGUOUS = /^(\d{4}-\d\d?-\d\d?([Tt].*)?|\d+(:[0-5]?\d)+(\.\d*)?|[eE]-?\d+|0[xob])$/;
const SAFE_UNQUOTED = /^[\w/]([\w./:@=+-]*[\w./=+-])?$/;

const withoutSeparators = (text: string): string => text.replaceAll('_', '');

/** What a template prints for an unquoted scalar: `1.10` is `1.1`, and `012` is `10`. */
export function readPlain(source: string): string | null {
  if (NULL.test(source)) return null;
  if (TRUE.test(source)) return 'true';
  if (FALSE.test(source)) return 'false';
  if (!/^\d/.test(source)) return source;
  const digits = withoutSeparators(source);
  if (!NUMBER.test(digits)) return source;
  const number = /^0[0-7]+$/.test(digits) ? parseInt(digits, 8) : Number(digits);
  // From a million on, what is printed depends on the template, so the author's spelling is the best guess.
  return number < 1e6 ? String(number) : source;
}

export function needsQuotes(text: string): boolean {
  const digits = withoutSeparators(text);
  return !SAFE_UNQUOTED.test(text) || [NULL, TRUE, FALSE, NUMBER, AMBIGUOUS].some((form) => form.test(digits));
}

/** A scalar that every parser reads as this string. */
export const writeScalar = (text: string): string => (needsQuotes(text) ? JSON.stringify(text) : text);
