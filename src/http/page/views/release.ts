// One release. An approver reads what changes, the source and the earlier stages' evidence before the buttons.
import { type Caller, isOidcCaller } from '../../../auth/caller.js';
import type { AppRow } from '../../../domain/observer/rows.js';
import { isSamePerson } from '../../../domain/release/approval.js';
import type { Stage } from '../../../domain/release/pipeline.js';
import { currentStage, type ReleaseResult, type StageResult } from '../../../domain/release/result.js';
import { releaseLinks } from '../../../domain/rollout/links.js';
import { type Lock, lockOn } from '../../../domain/rollout/locks.js';
import { blockButton } from '../actions/locks.js';
import { approveButton, cancelReleaseButton, mayDecide, rejectButton } from '../actions/releases.js';
import {
  appLink,
  badge,
  code,
  definitionList,
  elapsed,
  externalLink,
  fullImages,
  heading,
  link,
  nameOf,
  notice,
  remark,
  requester,
  section,
  small,
  table,
  timestamp,
  toolbar,
} from '../components.js';
import { type Content, html } from '../html.js';
import { evidenceItem, reasonNotice, sourceEntries } from '../parts/evidence.js';
import { type AppRows, rowsByApp } from '../parts/service-board.js';
import { decisionLine, type Rollouts, stageEvidence, stageState, stageTrack } from '../parts/stages.js';
import { liveOrRecorded, read, valueOr } from '../read.js';
import type { View, Visit } from '../types.js';

/** What each app of the stage has now, by the cluster. `previousImages` is older, and is the fallback. */
function changesIn({ images }: ReleaseResult, stage: StageResult, rows: AppRows): Content {
  const names = images.map(nameOf);
  function present(row: AppRow | undefined): Content {
    if (!row || row.unavailable)
      return [fullImages(stage.previousImages), small('Not known now. Above: when the release started.')];
    const ownImages = row.images.filter((image) => names.includes(nameOf(image)));
    return [fullImages(ownImages.length > 0 ? ownImages : row.images), row.health !== 'Healthy' && badge(row.health)];
  }
  return table(stage.apps, (app) => `change ${app}`, [
    ['App', appLink],
    ['Has now', (app) => present(rows.get(app))],
    ['Gets', () => fullImages(images)],
  ]);
}

function details(release: ReleaseResult): Content {
  const { source, images, imagesWithDigests } = release;
  return definitionList({
    Images: fullImages(imagesWithDigests ?? images),
    ...(source
      ? sourceEntries(source)
      : { 'Built from': html`<span class="muted">The release names no commit.</span>` }),
    'Released by': requester(release),
    'Cancelled by': release.cancelledBy,
    'Cancelled for': release.cancelReason,
    Pipeline: release.pipeline,
    Started: timestamp(release.startedAt),
    Time: elapsed(release.startedAt, release.finishedAt),
    Id: code(release.id),
  });
}

function whyNotApprove(caller: Caller, release: ReleaseResult, stage: StageResult, rules?: Stage): string | undefined {
  const person = { subject: caller.subject, author: isOidcCaller(caller) ? caller.name : undefined };
  if (stage.approvals.some(({ by }) => by === person.subject || by.startsWith(`${person.subject} (`)))
    return 'You have approved it.';
  if (isSamePerson(person, release) && !rules?.approval?.allowAuthor)
    return 'You started this release, so someone else must approve it.';
  return undefined;
}

function decision(caller: Caller, release: ReleaseResult, stage: StageResult, locks: Lock[], rules?: Stage): Content {
  const { name, apps, approvals, approvalsNeeded, approveBy } = stage;
  const lock = release.breakGlass ? undefined : apps.map((app) => lockOn(app, locks)).find(Boolean);
  const obstacle = whyNotApprove(caller, release, stage, rules);
  const buttons = mayDecide(caller, release)
    ? toolbar([obstacle ?? approveButton(release, stage), rejectButton(release, stage)])
    : html`Whoever has the permission "approve" decides here, or with
      ${code(`slipway approve ${release.id} --stage ${name}`)}.`;
  return [
    remark(
      html`${approvals.length} of ${approvalsNeeded} approvals.
      ${approveBy && html`Without them the release ends ${timestamp(approveBy, 'local')}.`}`,
    ),
    approvals.map((approval) => decisionLine('Approved', approval)),
    lock && notice('warn', `Once approved, it waits for the lock that ${lock.by} set: ${lock.reason}`),
    html`<div class="decision">${buttons}</div>`,
  ];
}

function releaseBadge({ status, stages }: ReleaseResult, stage: StageResult | undefined, rollouts: Rollouts): Content {
  if (stage) return badge(stage.status);
  const isUnverified = status === 'released' && stages.some((each) => stageState(each, rollouts) === 'unverified');
  return isUnverified ? badge('unverified', 'released, unverified') : badge(status);
}

function notices(release: ReleaseResult, stage: StageResult | undefined): Content {
  const { status, reason, breakGlass, dryRun, warnings } = release;
  return html`<section id="outcome">
    ${reasonNotice(status, reason)}
    ${stage?.waitingFor && notice('warn', `It waits at ${stage.name}. ${stage.waitingFor}`)}
    ${breakGlass && notice('warn', html`<strong>Break glass:</strong> ${breakGlass}`)}
    ${dryRun && notice('plain', 'A dry run: it writes nothing.')} ${warnings.map((warning) => notice('warn', warning))}
  </section>`;
}

export async function releaseView(visit: Visit, id: string): Promise<View> {
  const { api, caller, links, withWaitingFor } = visit;
  const release = await liveOrRecorded(api.call(caller, 'releaseStatus', { id }), () =>
    api.call(caller, 'readableRelease', { id }),
  );
  const { service, status, stages, images, reason } = release;
  const ids = stages.flatMap(({ rollouts, rollbacks = [] }) => [...rollouts, ...rollbacks]);
  const stage = currentStage(release);
  const awaited = stage && stage.status !== 'running' ? stage : undefined;
  const [results, pipeline, apps, locks] = await Promise.all([
    read(visit, api.call(caller, 'readableRollouts', { ids }).then(withWaitingFor)),
    read(visit, api.call(caller, 'pipeline', { service })),
    awaited && read(visit, api.call(caller, 'apps')),
    awaited && read(visit, api.call(caller, 'locks')),
  ]);
  const rollouts = new Map(valueOr(results, []).map((result) => [result.id, result]));
  const rulesOf = ({ name }: StageResult): Stage | undefined =>
    valueOr(pipeline, null)?.stages.find((each) => each.name === name);
  const evidence = stages.map((each) => stageEvidence(each, rollouts, rulesOf(each))).filter(Boolean);
  const noEvidence = awaited && remark(`No stage comes before ${awaited.name}, so nothing has run this version.`);
  const diffs = stages.flatMap((each) => each.diffs ?? []);

  const main = [
    heading(
      html`${link({ service }, service)} ${releaseBadge(release, stage, rollouts)}`,
      toolbar([
        releaseLinks(release, links).map(({ label, url }) => externalLink(label, url)),
        cancelReleaseButton(caller, release),
        blockButton(caller, images),
      ]),
    ),
    stageTrack(stages, rollouts),
    notices(release, stage),
    awaited &&
      section('changes', `What changes in ${awaited.name}`, changesIn(release, awaited, rowsByApp(valueOr(apps, [])))),
    section('source', 'Source', details(release)),
    section('stages', 'Evidence from the stages', evidence.length > 0 ? evidence : noEvidence),
    section('evidence', 'Why it stopped', reason?.evidence?.map(evidenceItem)),
    section('diff', 'Diff', diffs.length > 0 && diffs.map(({ app, diff }) => [remark(app), html`<pre>${diff}</pre>`])),
    stage?.status === 'awaiting-approval' &&
      section(
        'decision',
        `Approval for ${stage.name}`,
        decision(caller, release, stage, valueOr(locks, []), rulesOf(stage)),
      ),
  ];
  return { title: `${stage?.status ?? status}: ${service}`, main };
}
