// What stands in place of a view that cannot be shown.
import type { Problem } from '../../problems.js';
import { notice } from '../components.js';
import type { Frame } from '../frame.js';
import { type Content, html } from '../html.js';
import type { View } from '../types.js';

export function problemView({ error }: Problem): View {
  return { title: 'slipway', main: notice('warn', html`${error} <a href="./">Show all apps</a>`) };
}

function wayIn({ caller, loginUrl }: Frame): Content {
  if (caller.kind !== 'anonymous')
    return html`<p>No grant lets <code>${caller.subject}</code> read any app. Ask whoever runs slipway for one.</p>`;
  if (!loginUrl) return html`<p>Reading needs a credential, and no login is configured: use the CLI with a token.</p>`;
  return html`<p>Sign in to see your apps.</p>
    <a class="button primary solid" href="${loginUrl}">Sign in</a>`;
}

/** For a caller who may read nothing. */
export function closedView(frame: Frame): View {
  return {
    title: 'slipway',
    main: html`<div id="closed" class="card">
      <h1>slipway</h1>
      ${wayIn(frame)}
    </div>`,
  };
}
