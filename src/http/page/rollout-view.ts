import { type LinkBases, rolloutLinks } from '../../domain/rollout/links.js';
import type { Evidence, Reason, RolloutResult, UndoneBy } from '../../domain/rollout/result.js';
import { awaitedPullRequest, isOpenedBySlipway } from '../../domain/rollout/review.js';
import { describeSource } from '../../domain/rollout/source.js';
import { describeUndoing } from '../../domain/rollout/undone.js';
import {
  appName,
  badge,
  elapsed,
  externalLink,
  pageUrl,
  pullRequestSummary,
  requester,
  section,
  statusBadge,
  timestamp,
  toneOf,
} from './components.js';
import { type Content, html, type Html } from './html.js';

function definitionList(entries: Record<string, Content>): Html {
  const known = Object.entries(entries).filter(([, value]) => value || value === 0);
  return html`<dl>
    ${known.map(
      ([name, value]) =>
        html`<dt>${name}</dt>
          <dd>${value}</dd>`,
    )}
  </dl>`;
}

const code = (text: string | undefined): Content => text && html`<code>${text}</code>`;

const imageList = (images: string[] = []): Content =>
  images.length > 0 && html`<div class="lines">${images.map(code)}</div>`;

function evidenceItem({ resource, pod, container, restarts, exitCode, stage, message, logs }: Evidence): Html {
  return definitionList({
    Resource: code(resource),
    Pod: code(pod),
    Container: code(container),
    Restarts: restarts,
    'Exit code': exitCode,
    Stage: stage,
    Message: message,
    Logs: logs && html`<pre>${logs.join('\n')}</pre>`,
  });
}

function reasonNotice(status: string, { code, message }: Reason): Html {
  return html`<p class="notice ${toneOf(status)}"><strong>${code}</strong><br />${message}</p>`;
}

function undoneNotice(undoneBy: UndoneBy): Html {
  const link = undoneBy.id && html`<a href="${pageUrl({ rollout: undoneBy.id })}">Show it</a>`;
  return html`<p class="notice warn">This version has since been ${describeUndoing(undoneBy)}. ${link}</p>`;
}

/** `waitingFor` comes first: a pull request may also wait for a lock, or for its forge. */
function waitingNotice(result: RolloutResult): Content {
  const awaited = awaitedPullRequest(result);
  const what = result.waitingFor ?? (awaited && 'review');
  const link = awaited && html`<br />Pull request ${pullRequestSummary(awaited)}`;
  return what && html`<p class="notice busy">Waiting for ${what}${link}</p>`;
}

function timeline({ timeline: steps, status }: RolloutResult): Html {
  const items = steps.map(({ phase, at }, index) => {
    const next = steps[index + 1];
    return html`<li class="${next ? 'plain' : toneOf(status)}">
      <strong>${phase === 'done' ? status : phase}</strong>
      <span>${phase !== 'done' && elapsed(at, next?.at)}</span>
      <small>${timestamp(at, 'local')}</small>
    </li>`;
  });
  return html`<ol class="timeline">
    ${items}
  </ol>`;
}

export function rolloutView(result: RolloutResult, linkBases: LinkBases): Content {
  const { app, status, reason, rollback, warnings, diff, source, undoneBy, pullRequest, release } = result;
  const links = rolloutLinks(result, linkBases).map(({ label, url }) => externalLink(label, url));
  const summary = definitionList({
    Images: imageList(result.images),
    Before: imageList(result.previousImages),
    Commit: code(result.commit),
    Revision: code(result.revision),
    Source: source && describeSource(source),
    Blocked: imageList(result.blocked),
    Branch: code(pullRequest?.branch),
    'Pull request': isOpenedBySlipway(pullRequest) && pullRequestSummary(pullRequest),
    Release: code(release?.id),
    Stage: release?.stage,
    By: (result.author ?? result.subject) && requester(result),
    'Cancelled by': result.cancelledBy,
    Project: result.project,
    'Break glass': result.breakGlass,
    Kind: result.kind,
    Started: timestamp(result.startedAt),
    Time: elapsed(result.startedAt, result.finishedAt),
    Id: code(result.id),
  });
  return [
    html`<section id="outcome">
      <div class="top">
        <h1><a href="${pageUrl({ app })}">${appName(app)}</a> ${statusBadge(result)}</h1>
        <div class="links">${links}</div>
      </div>
      ${waitingNotice(result)} ${reason && reasonNotice(status, reason)} ${undoneBy && undoneNotice(undoneBy)}
      ${warnings.map((warning) => html`<p class="notice warn">${warning}</p>`)}
    </section>`,
    html`<div class="columns">
      ${section('summary', 'Rollout', summary)}${section('timeline', 'Timeline', timeline(result))}
    </div>`,
    section('evidence', 'Evidence', reason?.evidence?.map(evidenceItem)),
    section(
      'rollback',
      'Rollback',
      rollback && [
        definitionList({
          Status: badge(rollback.status),
          Reason: rollback.reason?.message,
          Images: imageList(rollback.images),
          Commit: code(rollback.commit),
          'Pull request': pullRequestSummary(rollback.pullRequest),
        }),
        rollback.reason?.evidence?.map(evidenceItem),
      ],
    ),
    section('diff', 'Diff', diff && html`<pre>${diff}</pre>`),
  ];
}
