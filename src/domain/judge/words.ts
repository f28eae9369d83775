// Other programs' messages, made fit for a result.

const MAX_LENGTH = 1000;
const BOILERPLATE =
  /rpc error: code = Unknown desc = |Failed to load target state: |failed to generate manifest for source 1 of 1: |failed to execute helm template command: |failed running helm: |Use --debug flag to render out invalid YAML/g;

/** Argo CD quotes a renderer's whole command line, parameters and all, which is long and may hold secrets. */
export function tidy(message: string | undefined): string {
  const text = (message ?? '')
    .slice(0, 100 * MAX_LENGTH)
    .replace(/`(helm|kustomize|git) (\w+) [^`]*`/g, '`$1 $2`')
    .replace(/(:\/\/)[^/\s@]{1,500}@/g, '$1')
    .replace(BOILERPLATE, '')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  return text.length > MAX_LENGTH ? `${text.slice(0, MAX_LENGTH - 1)}…` : text;
}

/** Ends `text` with one full stop. */
export const sentence = (text: string): string => (/[.…]$/.test(text) ? text : `${text}.`);
