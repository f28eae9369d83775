// The small pieces that the views are made of.
import { bareName } from '../../domain/common/app-id.js';
import { formatDuration } from '../../domain/common/duration.js';
import { formatImage, lastSegmentOf, splitImage } from '../../domain/common/image.js';
import type { Actor } from '../../domain/rollout/actor.js';
import type { PullRequestInfo, RolloutResult } from '../../domain/rollout/result.js';
import { describePhase, describePullRequest, pullRequestLink } from '../../domain/rollout/review.js';
import { pageUrl } from './address.js';
import { type Content, html, type Html } from './html.js';

export type Tone = 'good' | 'bad' | 'busy' | 'warn' | 'plain';

/** The states that get each colour of page.css. */
const TONES: [Tone, string[]][] = [
  ['good', ['deployed', 'released', 'passed', 'Healthy', 'Synced']],
  ['bad', ['failed', 'Degraded']],
  ['busy', ['running', 'Progressing']],
  ['warn', ['aborted', 'refused', 'unverified', 'awaiting-approval', 'waiting', 'OutOfSync', 'Missing', 'Suspended']],
];

const MAX_IMAGES_SHOWN = 3;

export const toneOf = (state: string): Tone => TONES.find(([, states]) => states.includes(state))?.[0] ?? 'plain';

export function badge(state: string, label = state.replaceAll('-', ' ')): Html {
  return html`<span class="badge ${toneOf(state)}">${label}</span>`;
}

/** Green is only for a version that was seen to run. */
export function stateOf({ status, unverified }: RolloutResult): string {
  return status === 'deployed' && unverified ? 'unverified' : status;
}

export function statusBadge(result: RolloutResult): Html {
  const state = stateOf(result);
  if (state === 'running') return badge(state, describePhase(result));
  return badge(state, state === 'unverified' ? 'deployed, unverified' : state);
}

export function link(query: Record<string, string | undefined>, label: Content): Html {
  return html`<a href="${pageUrl(query)}">${label}</a>`;
}

export function externalLink(label: Content, url: string | undefined): Content {
  return url && /^https?:\/\//i.test(url) ? html`<a class="outside" href="${url}">${label}</a>` : label;
}

export function pullRequestSummary(pullRequest: PullRequestInfo | undefined): Content {
  return pullRequest && externalLink(describePullRequest(pullRequest), pullRequestLink(pullRequest));
}

export function appName(app: string): Html {
  const name = bareName(app);
  const prefix = app.slice(0, app.length - name.length);
  return html`<span class="muted">${prefix}</span><strong>${name}</strong>`;
}

export const appLink = (app: string): Html => link({ app }, appName(app));

/** times.js turns these into "5m ago" and local time. The markup holds no clock, so it changes only with the facts. */
export function timestamp(time: string, show: 'relative' | 'local' = 'relative'): Html {
  return html`<time datetime="${time}" data-show="${show}">${time.slice(0, 19).replace('T', ' ')} UTC</time>`;
}

/** Without `to`, times.js keeps counting. */
export function elapsed(from: string, to?: string): Html {
  if (!to) return html`<time datetime="${from}" data-show="elapsed"></time>`;
  const milliseconds = Math.max(0, Date.parse(to) - Date.parse(from));
  return html`${milliseconds < 9950 ? `${(milliseconds / 1000).toFixed(1)}s` : formatDuration(milliseconds)}`;
}

export const code = (text: string | undefined): Content => text && html`<code>${text}</code>`;

export const small = (content: Content): Content => content && html`<small>${content}</small>`;

export const remark = (content: Content): Html => html`<p class="remark">${content}</p>`;

export const notice = (tone: Tone, content: Content): Html => html`<p class="notice ${tone}">${content}</p>`;

export const count = (amount: number, noun: string): string =>
  `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;

/** Without its registry and path, which admission may change. */
export const nameOf = (image: string): string => lastSegmentOf(splitImage(image).name);

export function shortImage(image: string): Html {
  const { name, tag, digest } = splitImage(image);
  const version = formatImage({ name: '', tag, digest: tag ? undefined : digest?.slice(0, 19) });
  return html`<code title="${image}"><span class="muted">${lastSegmentOf(name)}</span>${version}</code>`;
}

export function shortImages(images: string[]): Html {
  const more = images.length - MAX_IMAGES_SHOWN;
  const lines = [images.slice(0, MAX_IMAGES_SHOWN).map(shortImage), more > 0 && small(`and ${more} more`)];
  return html`<span class="lines">${lines}</span>`;
}

export function fullImages(images: string[] = []): Content {
  return images.length > 0 && html`<span class="lines">${images.map(code)}</span>`;
}

export function requester({ author, subject }: Actor): Content {
  if (!author || !subject) return author ?? subject;
  return html`${author}<small title="What the credential proves">as ${subject}</small>`;
}

/** Leaves out the entries that have no value. */
export function definitionList(entries: Record<string, Content>): Html {
  const known = Object.entries(entries).filter(([, value]) => value || value === 0);
  // prettier-ignore
  return html`<dl>${known.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

export type Columns<Row> = [heading: string, cell: (row: Row) => Content][];

/**
 * `keyOf` names a row throughout the page, so that an update finds it again. Each cell carries its heading, since a
 * phone shows a row as a card.
 */
export function table<Row>(rows: Row[], keyOf: (row: Row) => string, columns: Columns<Row>): Html {
  const cells = (row: Row): Html[] => columns.map(([label, cell]) => html`<td data-label="${label}">${cell(row)}</td>`);
  const headings = columns.map(([label]) => html`<th scope="col">${label}</th>`);
  // prettier-ignore
  const body = rows.map((row) => html`<tr data-row="${keyOf(row)}">${cells(row)}</tr>`);
  // prettier-ignore
  return html`<table><thead><tr>${headings}</tr></thead><tbody>${body}</tbody></table>`;
}

/** Without content there is no section. */
export function section(id: string, title: Content, content: Content): Content {
  if (!content) return undefined;
  return html`<section id="${id}" tabindex="-1">
    <h2>${title}</h2>
    <div class="card">${content}</div>
  </section>`;
}

export function heading(title: Content, beside?: Content): Html {
  return html`<div id="heading" class="top" tabindex="-1">
    <h1>${title}</h1>
    ${beside}
  </div>`;
}

export const toolbar = (items: Content): Html => html`<div class="tools">${items}</div>`;
