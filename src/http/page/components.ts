// The small pieces that both views are made of.
import { bareName } from '../../domain/common/app-id.js';
import { formatDuration } from '../../domain/common/duration.js';
import { formatImage, splitImage } from '../../domain/common/image.js';
import type { PullRequestInfo, RolloutResult } from '../../domain/rollout/result.js';
import { describePhase, describePullRequest, pullRequestLink } from '../../domain/rollout/review.js';
import { type Content, html, type Html } from './html.js';

/** The states that get each colour of page.css. */
const TONES = {
  good: ['deployed', 'Healthy', 'Synced', 'healthy', 'Ready'],
  bad: ['failed', 'Degraded', 'Failed'],
  busy: ['running', 'Progressing'],
  warn: ['aborted', 'refused', 'OutOfSync', 'Missing', 'unhealthy', 'Suspended'],
};

export function toneOf(state: string): string {
  return Object.entries(TONES).find(([, states]) => states.includes(state))?.[0] ?? 'plain';
}

export function badge(state: string, label = state): Html {
  return html`<span class="badge ${toneOf(state)}">${label}</span>`;
}

export function statusBadge(result: RolloutResult): Html {
  return badge(result.status, result.status === 'running' ? describePhase(result) : result.status);
}

/** Links stay relative, so the page also works below a proxy's path prefix. */
export function pageUrl(query: Record<string, string | undefined>): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `?${new URLSearchParams(given).toString()}` : './';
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

/** page.js turns these into "5m ago" and local time. The markup holds no clock, so it changes only with the facts. */
export function timestamp(time: string, show: 'relative' | 'local' = 'relative'): Html {
  return html`<time datetime="${time}" data-show="${show}">${time.slice(0, 19).replace('T', ' ')} UTC</time>`;
}

/** Without `to`, page.js keeps counting. */
export function elapsed(from: string, to: string | undefined): Html {
  if (!to) return html`<time datetime="${from}" data-show="elapsed"></time>`;
  const milliseconds = Math.max(0, Date.parse(to) - Date.parse(from));
  return html`${milliseconds < 9950 ? `${(milliseconds / 1000).toFixed(1)}s` : formatDuration(milliseconds)}`;
}

export function shortImages(images: string[]): Html {
  const lines = images.slice(0, 3).map((image) => {
    const { name, tag, digest } = splitImage(image);
    const version = formatImage({ name: '', tag, digest: tag ? undefined : digest?.slice(0, 19) });
    return html`<code title="${image}"><span class="muted">${name.split('/').at(-1)}</span>${version}</code>`;
  });
  return html`<div class="lines">
    ${lines}${images.length > 3 && html`<small>and ${images.length - 3} more</small>`}
  </div>`;
}

export function requester({ author, subject }: RolloutResult): Html {
  return html`${author}${subject && html`<small title="The subject of the JWT">as ${subject}</small>`}`;
}

/** Each cell carries its heading, since a phone shows a row as a card. */
export function table<Row>(rows: Row[], columns: Record<string, (row: Row) => Content>): Html {
  const entries = Object.entries(columns);
  const cells = (row: Row): Html[] => entries.map(([label, cell]) => html`<td data-label="${label}">${cell(row)}</td>`);
  return html`<table>
    <thead>
      <tr>
        ${entries.map(([label]) => html`<th scope="col">${label}</th>`)}
      </tr>
    </thead>
    <tbody>
      ${rows.map(
        (row) =>
          html`<tr>
            ${cells(row)}
          </tr>`,
      )}
    </tbody>
  </table>`;
}

export const remark = (content: Content): Html => html`<p class="remark">${content}</p>`;

/** page.js replaces a section when its markup has changed. One without content keeps its place, hidden. */
export function section(id: string, title: string, content: Content): Html {
  if (!content) return html`<section id="${id}" hidden></section>`;
  return html`<section id="${id}">
    <h2>${title}</h2>
    <div class="card">${content}</div>
  </section>`;
}

export function htmlDocument(title: string, version: string, main: Content): string {
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${title}</title>
        <link rel="icon" href="assets/icon.svg" />
        <link rel="stylesheet" href="assets/page.css" />
        <script type="module" src="assets/page.js"></script>
      </head>
      <body>
        <header>
          <a class="brand" href="./"><img src="assets/icon.svg" alt="" width="26" height="26" />slipway</a>
          <span class="muted">${version}</span>
          <span id="live" role="status"></span>
        </header>
        <main>${main}</main>
      </body>
    </html>`.markup;
}
