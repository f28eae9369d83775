import { formatDuration } from '../domain/common/duration.js';
import { describeActor } from '../domain/rollout/actor.js';
import { KIND_TRAITS } from '../domain/rollout/kinds.js';
import { type Link, type LinkBases, rolloutLinks } from '../domain/rollout/links.js';
import type { RolloutResult, Status } from '../domain/rollout/result.js';
import { describeSource } from '../domain/rollout/source.js';
import type { Message } from './post.js';

/** Slack refuses a section of more than 3,000 characters. */
const MAX_SECTION_LENGTH = 2900;
const MAX_LINE_LENGTH = 600;
const MAX_LIST_ITEMS = 5;

const STATUS_EMOJI: Partial<Record<Status, string>> = { running: '🚀', deployed: '✅', failed: '❌' };

/** With these three escaped, text can neither mention anyone nor pose as a link. */
function escape(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** Never ends in half an entity or half a character. */
function truncate(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/&\w*$|\p{Cs}$/u, '')}…`;
}

function listLines(label: string, items: string[]): string[] {
  const more = items.length - MAX_LIST_ITEMS;
  return [
    ...items.slice(0, MAX_LIST_ITEMS).map((item) => `${label}: ${item}`),
    ...(more > 0 ? [`and ${more} more`] : []),
  ];
}

function headline({ app, kind, status, startedAt, finishedAt }: RolloutResult): string {
  const what = KIND_TRAITS[kind].isRollback ? 'rollback' : 'rollout';
  const took = finishedAt ? ` after ${formatDuration(Date.parse(finishedAt) - Date.parse(startedAt))}` : '';
  return `${STATUS_EMOJI[status] ?? '⚠️'} ${app}: ${what} ${status === 'running' ? 'started' : status}${took}`;
}

/** The most urgent first, since the end may be cut. */
function summaryLines(result: RolloutResult): string[] {
  const { id, breakGlass, reason, rollback, images, warnings } = result;
  const by = describeActor(result);
  return [
    headline(result),
    breakGlass && `Break glass: ${breakGlass}`,
    reason && `${reason.code}: ${reason.message}`,
    rollback && `Rollback ${rollback.status}${rollback.reason ? `: ${rollback.reason.message}` : ''}`,
    `Id: ${id}${by ? `, by ${by}` : ''}`,
    result.revision && `Revision: ${result.revision}`,
    result.source && `Source: ${describeSource(result.source)}`,
    ...listLines('Blocked', result.blocked ?? []),
    ...listLines('Image', images),
    ...listLines('Warning', warnings),
  ].flatMap((line) => (line ? truncate(line.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' '), MAX_LINE_LENGTH) : []));
}

const linkMarkup = ({ label, url }: Link): string => `<${escape(url).replaceAll('|', '%7C')}|${label}>`;

/** Users' text goes only where Slack reads no markup. */
export function slackMessage(result: RolloutResult, bases: LinkBases): Message {
  const text = truncate(escape(summaryLines(result).join('\n')), MAX_SECTION_LENGTH);
  const links = rolloutLinks(result, bases).map(linkMarkup).join(' · ');
  const blocks: object[] = [{ type: 'section', text: { type: 'plain_text', text, emoji: false } }];
  if (links && links.length <= MAX_SECTION_LENGTH)
    blocks.push({ type: 'context', elements: [{ type: 'mrkdwn', text: links, verbatim: true }] });
  return {
    body: JSON.stringify({ text, mrkdwn: false, unfurl_links: false, unfurl_media: false, blocks }),
    headers: { 'content-type': 'application/json; charset=utf-8' },
  };
}
