// What a rollout's view and a release's have in common.
import type { Evidence, Source } from '../../../domain/rollout/result.js';
import { code, definitionList, externalLink, notice, timestamp, toneOf } from '../components.js';
import { type Content, html, type Html } from '../html.js';

export function evidenceItem({ resource, pod, container, restarts, exitCode, stage, message, logs }: Evidence): Html {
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

export function reasonNotice(status: string, reason: { code: string; message: string } | null | undefined): Content {
  return reason && notice(toneOf(status), html`<strong>${reason.code}</strong><br />${reason.message}`);
}

/** Entries for a `definitionList`. */
export function sourceEntries({ commit, time, url }: Source = {}): Record<string, Content> {
  return {
    'Built from': code(commit),
    Committed: time && !Number.isNaN(Date.parse(time)) && timestamp(new Date(time).toISOString()),
    'CI run': externalLink(url, url),
  };
}
