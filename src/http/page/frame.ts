// What surrounds every view: the header, the outages, and the dialog for actions.
import type { ServiceOutage } from '../../api/outage-watch.js';
import { type Caller, hasAnyGrant } from '../../auth/caller.js';
import { SECOND } from '../../domain/common/duration.js';
import { csrfTokenOf } from './actions/rights.js';
import { type Address, pageUrl } from './address.js';
import { elapsed, notice } from './components.js';
import { type Content, html, type Html } from './html.js';
import type { View } from './types.js';

const REFRESH_MS = 3 * SECOND;
const TABS = { overview: 'Overview', services: 'Services', apps: 'Apps', dora: 'DORA', audit: 'Audit' };

export interface Frame {
  caller: Caller;
  version: string;
  tab?: Address['kind'];
  /** Absent if no login is configured. */
  loginUrl?: string;
  outages: ServiceOutage[];
}

function tabs({ caller, tab }: Frame): Content {
  if (!hasAnyGrant(caller, 'read')) return undefined;
  const links = Object.entries(TABS).map(
    ([view, label]) =>
      html`<a
        href="${pageUrl({ view: view === 'overview' ? undefined : view })}"
        aria-current="${view === tab ? 'page' : 'false'}"
        >${label}</a
      >`,
  );
  return html`<nav aria-label="Views">${links}</nav>`;
}

/** page.js reads the CSRF token here at each action, so that it has the new one after a new login. */
function account({ caller, loginUrl }: Frame): Content {
  const csrfToken = csrfTokenOf(caller);
  if (caller.kind !== 'login' || !csrfToken)
    return loginUrl && html`<a id="sign-in" class="button" href="${loginUrl}">Sign in</a>`;
  return html`<span id="account" data-csrf="${csrfToken}" data-login="${loginUrl}">
    <span title="${caller.subject}">${caller.name ?? caller.subject}</span>
    <button id="sign-out" type="button">Sign out</button>
  </span>`;
}

/** "Live" claims that the page is current, which it is not while a service is unavailable. */
function liveBadge({ caller, outages }: Frame): Html {
  if (!hasAnyGrant(caller, 'read')) return html`<span id="live" role="status"></span>`;
  const services = [...new Set(outages.map(({ service }) => service))];
  const [tone, text] = services.length > 0 ? ['bad', `Unavailable: ${services.join(', ')}`] : ['good', 'Live'];
  return html`<span id="live" class="badge ${tone}" role="status">${text}</span>`;
}

const CONSEQUENCES: Record<ServiceOutage['service'], string> = {
  Temporal: 'No rollout starts, moves on or can be cancelled.',
  'The ledger': 'Rollouts, releases and locks cannot be listed.',
  'The data directory': 'Rollouts that need the ledger or a mirror there are aborted.',
  'Argo CD': 'What runs there is not known.',
};

function outageNotice({ service, reason, since }: ServiceOutage): Html {
  const headline = html`<strong>${service} has been unavailable for ${elapsed(since)}.</strong>`;
  return notice('bad', html`${headline} ${CONSEQUENCES[service]}<small>${reason}</small>`);
}

export function htmlDocument({ title, main, attentionCount, refreshMs = REFRESH_MS }: View, frame: Frame): string {
  const attention =
    Boolean(attentionCount) &&
    html`<a class="badge warn" href="#attention"
      >${attentionCount} ${attentionCount === 1 ? 'needs' : 'need'} a person</a
    >`;
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${attentionCount ? `(${attentionCount}) ${title}` : title}</title>
        <link rel="icon" href="assets/icon.svg" />
        <link rel="stylesheet" href="assets/page.css" />
        <script type="module" src="assets/page.js"></script>
      </head>
      <body data-refresh-ms="${refreshMs}">
        <header>
          <a class="brand" href="./" title="slipway ${frame.version}"
            ><img src="assets/icon.svg" alt="" width="26" height="26" />slipway</a
          >
          ${tabs(frame)}
          <div id="state" class="tools">${attention}${liveBadge(frame)}<span id="silence" class="muted"></span></div>
          ${account(frame)}
        </header>
        <main tabindex="-1">
          <section id="notices">${frame.outages.map(outageNotice)}</section>
          ${main}
        </main>
        <p id="toast" role="status"></p>
        <dialog aria-labelledby="dialog-title"></dialog>
      </body>
    </html>`.markup;
}
