// What slipway writes on a forge. Users' text goes into code spans, where it cannot format, mention or close anything.
import { sameRepository, splitImage } from '../common/image.js';
import { truncate } from '../common/text.js';
import { commitSubject, type CommitSummary } from './commit-message.js';
import type { Link } from './links.js';
import type { Outcome } from './result.js';

/** How the rollout, or the rollback, of a pull request ended. */
export interface PullRequestEnding {
  id: string;
  app: string;
  /** Absent if the pull request was not needed, since git got its images in another way. */
  outcome?: Outcome;
  /** Whether the rollout knew of a merge. */
  sawMerge: boolean;
}

/** GitHub refuses a longer description of a status, and Gitea a title over 255 characters. */
const MAX_STATUS_LENGTH = 140;
const MAX_TITLE_LENGTH = 250;
const MAX_SPAN_LENGTH = 2000;
const WORD_JOINER = '\u2060';
/** Where a mention or a reference to an issue begins. GitLab acts on "closes #1" even within code. */
const REFERENCE_START = /(?<!\w)@(?=\w)|#(?=\d)|\/(issues|work_items)\/(?=\d)/g;

function code(text: string): string {
  const line = truncate(text.replace(/[\p{Cc}\s]+/gu, ' ').trim(), MAX_SPAN_LENGTH);
  const inert = line.replace(REFERENCE_START, `$&${WORD_JOINER}`);
  const longestRun = Math.max(0, ...(inert.match(/`+/g) ?? []).map((run) => run.length));
  const [fence, padding] = ['`'.repeat(longestRun + 1), longestRun > 0 ? ' ' : ''];
  return `${fence}${padding}${inert}${padding}${fence}`;
}

function link({ label, url }: Link): string {
  const escape = (character: string): string => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return `[${label}](${url.replace(/[<>()[\]`"'\\ ]/g, escape)})`;
}

const paragraphs = (...groups: (string | false | undefined)[][]): string =>
  groups
    .map((lines) => lines.filter(Boolean).join('\n'))
    .filter(Boolean)
    .join('\n\n');

const rolloutLine = (id: string, links: Link[]): string => [`Rollout ${code(id)}`, ...links.map(link)].join(' · ');

/** It holds only an app's id and tags, whose characters are checked. */
export const pullRequestTitle = (summary: CommitSummary): string => truncate(commitSubject(summary), MAX_TITLE_LENGTH);

export function pullRequestBody(summary: CommitSummary & { id: string }, mergesItself: boolean, links: Link[]): string {
  const { id, app, images, previousImages, isRollback, author, subject, breakGlass, source = {} } = summary;
  const imageLines = images.map((image) => {
    const before = previousImages.find((previous) => sameRepository(previous, image));
    if (!before || before === image) return `- ${code(image)}`;
    // Only the version, so that a search for an image finds the pull requests that deploy it.
    const { tag, digest } = splitImage(before);
    return `- ${code(image)}, in place of ${code([tag, digest].filter(Boolean).join('@') || 'latest')}`;
  });
  const whoMerges = mergesItself
    ? 'slipway merges this as soon as it is allowed to, and then verifies the rollout.'
    : 'Once you merge this, slipway verifies the rollout.';
  return paragraphs(
    [`${isRollback ? 'Rolls back' : 'Deploys to'} ${code(app)}:`],
    imageLines,
    [
      author && `Asked for by ${code(author)}.`,
      subject && `Authenticated as ${code(subject)}.`,
      breakGlass && `Break-glass reason: ${code(breakGlass)}.`,
      source.commit && `Built from commit ${code(source.commit)}${source.time ? ` of ${source.time}` : ''}.`,
      source.url && `Built by ${link({ label: 'this CI run', url: source.url })}.`,
    ],
    [`${whoMerges} Closing it cancels the rollout.`],
    [rolloutLine(id, links)],
  );
}

const describeOutcome = ({ status, reason }: Outcome): string =>
  reason && reason.code !== status ? `${status} (${reason.code})` : status;

/** Evidence is left out, since more people may read a pull request than a cluster's logs. */
export function verdictComment(ending: PullRequestEnding, isMerged: boolean, links: Link[]): string {
  const { id, app, outcome, sawMerge } = ending;
  return paragraphs(
    [outcome ? `**${describeOutcome(outcome)}**: ${code(app)}` : `Git holds these images for ${code(app)} already.`],
    [outcome?.reason && code(outcome.reason.message)],
    [isMerged && !sawMerge && 'The rollout ended without seeing this merge, so nothing has verified it.'],
    [rolloutLine(id, links)],
  );
}

/** `error` is for a commit that got no verdict. */
export function verdictStatus({ outcome, sawMerge }: PullRequestEnding): {
  state: 'success' | 'failure' | 'error';
  description: string;
} {
  if (!outcome || !sawMerge) return { state: 'error', description: 'Merged after its rollout had ended: not verified' };
  const description = truncate(describeOutcome(outcome), MAX_STATUS_LENGTH);
  if (outcome.status === 'deployed') return { state: 'success', description };
  return { state: outcome.status === 'failed' ? 'failure' : 'error', description };
}
