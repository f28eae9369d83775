// Lines of text and links as a Slack message, within Slack's limits.
import type { Link } from '../domain/rollout/links.js';
import type { Message } from './post.js';

/** Slack refuses a section of more than 3,000 characters. */
const MAX_SECTION_LENGTH = 2900;
const MAX_LINE_LENGTH = 600;
const MAX_LIST_ITEMS = 5;

/** One that is not text is left out. */
export type Line = string | false | null | undefined;

/** With these three escaped, text can neither mention anyone nor pose as a link. */
function escape(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** Never ends in half an entity or half a character. */
function truncate(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/&\w*$|\p{Cs}$/u, '')}…`;
}

export function listLines(label: string, items: string[]): string[] {
  const more = items.length - MAX_LIST_ITEMS;
  return [
    ...items.slice(0, MAX_LIST_ITEMS).map((item) => `${label}: ${item}`),
    ...(more > 0 ? [`and ${more} more`] : []),
  ];
}

const oneLine = (line: string): string => truncate(line.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' '), MAX_LINE_LENGTH);

const linkMarkup = ({ label, url }: Link): string => `<${escape(url).replaceAll('|', '%7C')}|${label}>`;

/** Users' text goes only where Slack reads no markup. The most urgent lines come first, since the end may be cut. */
export function formatMessage(lines: Line[], links: Link[]): Message {
  const text = truncate(escape(lines.flatMap((line) => (line ? oneLine(line) : [])).join('\n')), MAX_SECTION_LENGTH);
  const markup = links.map(linkMarkup).join(' · ');
  const blocks: object[] = [{ type: 'section', text: { type: 'plain_text', text, emoji: false } }];
  if (markup && markup.length <= MAX_SECTION_LENGTH)
    blocks.push({ type: 'context', elements: [{ type: 'mrkdwn', text: markup, verbatim: true }] });
  return {
    body: JSON.stringify({ text, mrkdwn: false, unfurl_links: false, unfurl_media: false, blocks }),
    headers: { 'content-type': 'application/json; charset=utf-8' },
  };
}
