// What notifications are made of. A `Notice` is an input of the `notify` workflow, so histories hold its fields.
import type { AppChange, InstanceChange } from '../observer/rows.js';
import type { ReleaseResult } from '../release/result.js';
import { ANNOUNCED_ACTIONS, type AnnouncedAction, type AnnouncedEvent } from './events.js';
import type { RolloutResult } from './result.js';

export const CHANNELS = ['webhook', 'slack'] as const;
export type Channel = (typeof CHANNELS)[number];

export type RolloutEventName = 'started' | 'awaiting-merge' | 'finished';
export type RolloutEvent = { type: `rollout.${RolloutEventName}`; time: string; data: RolloutResult };
export type ReleaseEventName = 'awaiting-approval' | 'finished';
export type ReleaseEvent = { type: `release.${ReleaseEventName}`; time: string; data: ReleaseResult };
export type ActionEvent = { type: `audit.${AnnouncedAction}`; time: string; data: AnnouncedEvent };
/** What the observer publishes. */
export type Change =
  | { type: 'app.status'; time: string; data: AppChange }
  | { type: 'instance.changed'; time: string; data: InstanceChange };

/** The id stays the same at every delivery. */
export type Notice = (RolloutEvent | ReleaseEvent | ActionEvent | Change) & { id: string };
export type NoticeType = Notice['type'];

/** The app or service that a notice is about; `*` for every app. */
export const subjectOf = ({ data }: { data: { app?: string; service?: string } }): string =>
  data.app ?? data.service ?? '*';

export const isReleaseEvent = (notice: Notice): notice is Notice & ReleaseEvent => notice.type.startsWith('release.');
export const isRolloutEvent = (notice: Notice): notice is Notice & RolloutEvent => notice.type.startsWith('rollout.');
export const isActionEvent = (notice: Notice): notice is Notice & ActionEvent => notice.type.startsWith('audit.');

/** The types that rollouts and releases announce, unlike those of the observer. */
export const WORKFLOW_NOTICE_TYPES: NoticeType[] = [
  'rollout.started',
  'rollout.awaiting-merge',
  'rollout.finished',
  'release.awaiting-approval',
  'release.finished',
];

export const ACTION_NOTICE_TYPES = ANNOUNCED_ACTIONS.map((action): NoticeType => `audit.${action}`);

/** Anyone who reaches the port can send such a task, with any text and for any name, so nobody is told of it. */
export function isUnadmittedAnonymousTask({ kind, project, subject, timeline }: RolloutResult): boolean {
  const isAnonymous = kind === 'watch' && project !== undefined && subject === undefined;
  return isAnonymous && !timeline.some(({ phase }) => phase === 'verifying');
}

export function notifyWorkflowId(first: Notice): string {
  return `slipway-notify-${first.id}`;
}

/** In characters of JSON, which is nearly all ASCII here. Temporal warns of a payload over 512 KB, and refuses 2 MB. */
export const MAX_BATCH_SIZE = 400_000;
export const MAX_BATCH_COUNT = 100;

const sizeOf = (notice: Notice): number => JSON.stringify(notice).length;

/** Drops the instances of an app whose notice alone is too large for a batch. */
function truncatedToFit(notice: Notice): Notice {
  if (notice.type !== 'app.status' || sizeOf(notice) <= MAX_BATCH_SIZE) return notice;
  const workloads = notice.data.workloads.map((workload) => ({ ...workload, instances: [] }));
  return { ...notice, data: { ...notice.data, workloads, truncated: true } };
}

/** Splits notices, in order, into inputs for `notify`. */
export function batchesOf(notices: Notice[]): [Notice, ...Notice[]][] {
  const batches: [Notice, ...Notice[]][] = [];
  let sizeLeft = 0;
  for (const notice of notices.map(truncatedToFit)) {
    const [last, size] = [batches.at(-1), sizeOf(notice)];
    if (last && last.length < MAX_BATCH_COUNT && size <= sizeLeft) {
      last.push(notice);
      sizeLeft -= size;
    } else {
      batches.push([notice]);
      sizeLeft = MAX_BATCH_SIZE - size;
    }
  }
  return batches;
}
