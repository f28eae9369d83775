// The wording of verdicts, and other programs' messages made fit for a result.
import { isCommitId } from '../common/files.js';
import { truncate } from '../common/text.js';

const MAX_LENGTH = 1000;
const BOILERPLATE =
  /rpc error: code = Unknown desc = |Failed to load target state: |failed to generate manifest for source 1 of 1: |failed to execute helm template command: |failed running helm: |Use --debug flag to render out invalid YAML/g;

/** Argo CD quotes a renderer's whole command line, parameters and all, which is long and may hold secrets. */
export function cleanMessage(message: string | undefined): string {
  const text = (message ?? '')
    .slice(0, 100 * MAX_LENGTH)
    .replace(/`(helm|kustomize|git) (\w+) [^`]*`/g, '`$1 $2`')
    .replace(/(:\/\/)[^/\s@]{1,500}@/g, '$1')
    .replace(BOILERPLATE, '')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  return truncate(text, MAX_LENGTH);
}

/** Ends `text` with one full stop. */
export const sentence = (text: string): string => (/[.…]$/.test(text) ? text : `${text}.`);

/** ` (message)`, or nothing if there is none. */
export const inBrackets = (message: string | undefined): string => (message ? ` (${cleanMessage(message)})` : '');

export const shortRevision = (revision: string): string => (isCommitId(revision) ? revision.slice(0, 7) : revision);
export const shortRevisions = (revisions: string[]): string => revisions.map(shortRevision).join(', ');
