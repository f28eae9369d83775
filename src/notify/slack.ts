import { formatDuration } from '../domain/common/duration.js';
import { type Link, type LinkBases, rolloutLinks } from '../domain/rollout/links.js';
import type { RolloutResult, Status } from '../domain/rollout/result.js';
import type { Message } from './post.js';

/** Slack refuses a section of more than 3,000 characters. */
const MAX_SECTION = 2900;
const MAX_LINE = 600;
const MAX_LISTED = 5;

const MARKS: Partial<Record<Status, string>> = { running: '🚀', deployed: '✅', failed: '❌' };

/** With these three escaped, text can neither mention anyone nor pose as a link. */
function escape(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** Never ends in half an entity or half a character. */
function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/&\w*$|\p{Cs}$/u, '')}…`;
}

function listed(label: string, items: string[]): string[] {
  const more = items.length - MAX_LISTED;
  return [...items.slice(0, MAX_LISTED).map((item) => `${label}: ${item}`), ...(more > 0 ? [`and ${more} more`] : [])];
}

function headline({ app, kind, status, startedAt, finishedAt }: RolloutResult): string {
  const what = kind === 'restore' ? 'rollback' : 'rollout';
  const took = finishedAt ? ` after ${formatDuration(Date.parse(finishedAt) - Date.parse(startedAt))}` : '';
  return `${MARKS[status] ?? '⚠️'} ${app}: ${what} ${status === 'running' ? 'started' : status}${took}`;
}

/** The most urgent first, since the end may be cut. */
function lines(result: RolloutResult): string[] {
  const { id, author, subject, breakGlass, reason, rollback, images, warnings } = result;
  const by = author && subject ? `${author} (${subject})` : (author ?? subject);
  return [
    headline(result),
    breakGlass && `Break glass: ${breakGlass}`,
    reason && `${reason.code}: ${reason.message}`,
    rollback && `Rollback ${rollback.status}${rollback.reason ? `: ${rollback.reason.message}` : ''}`,
    `Id: ${id}${by ? `, by ${by}` : ''}`,
    ...listed('Image', images),
    ...listed('Warning', warnings),
  ].flatMap((line) => (line ? clip(line.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' '), MAX_LINE) : []));
}

const linkMarkup = ({ label, url }: Link): string => `<${escape(url).replaceAll('|', '%7C')}|${label}>`;

/** Users' text goes only where Slack reads no markup. */
export function slackMessage(result: RolloutResult, bases: LinkBases): Message {
  const text = clip(escape(lines(result).join('\n')), MAX_SECTION);
  const links = rolloutLinks(result, bases).map(linkMarkup).join(' · ');
  const blocks = [
    { type: 'section', text: { type: 'plain_text', text, emoji: false } },
    ...(links && links.length <= MAX_SECTION
      ? [{ type: 'context', elements: [{ type: 'mrkdwn', text: links, verbatim: true }] }]
      : []),
  ];
  return {
    body: JSON.stringify({ text, mrkdwn: false, unfurl_links: false, unfurl_media: false, blocks }),
    headers: { 'content-type': 'application/json; charset=utf-8' },
  };
}
