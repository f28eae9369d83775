// Other programs' messages, made fit for a result.

const MAX_LENGTH = 1000;

/** Argo CD quotes a renderer's whole command line, parameters and all, which is long and may hold secrets. */
export function tidy(message: string | undefined): string {
  const text = (message ?? '')
    .slice(0, 100 * MAX_LENGTH)
    .replace(/`(helm|kustomize|git) (\w+) [^`]*`/g, '`$1 $2`')
    .replace(/(:\/\/)[^/\s@]{1,500}@/g, '$1')
    .replace(/rpc error: code = Unknown desc = |Use --debug flag to render out invalid YAML/g, '')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  return text.length > MAX_LENGTH ? `${text.slice(0, MAX_LENGTH - 1)}…` : text;
}

/** Ends `text` with one full stop. */
export const sentence = (text: string): string => (/[.…]$/.test(text) ? text : `${text}.`);
