// Structured CloudEvents 1.0, signed as Standard Webhooks.
import { createHmac } from 'node:crypto';
import { quoted, UsageError } from '../domain/common/errors.js';
import { approveCommandFor } from '../domain/release/approve-command.js';
import { releaseWithoutLogs } from '../domain/release/without-logs.js';
import {
  ACTION_NOTICE_TYPES,
  isActionEvent,
  isReleaseEvent,
  type Notice,
  type NoticeType,
  subjectOf,
  WORKFLOW_NOTICE_TYPES,
} from '../domain/rollout/notices.js';
import type { Message } from './post.js';
import { stageReached } from './releases.js';

const DEFAULT_TYPES: NoticeType[] = [...WORKFLOW_NOTICE_TYPES, ...ACTION_NOTICE_TYPES, 'app.status'];
const ALL_TYPES: NoticeType[] = [...DEFAULT_TYPES, 'instance.changed'];
const BASE64 = /^[\w+/-]{2,}={0,2}$/;

/** What SLIPWAY_WEBHOOK_EVENTS asks for. A list that names none of the default types adds to them. */
export function webhookTypes(listed: string[]): NoticeType[] {
  const types = listed.map((name) => {
    const type = ALL_TYPES.find((known) => known === name.replace(/^(dev\.slipway)?\./, ''));
    if (type) return type;
    const known = ALL_TYPES.map((each) => `dev.slipway.${each}`).join(', ');
    throw new UsageError(`SLIPWAY_WEBHOOK_EVENTS: ${quoted(name)} is not an event: use ${known}.`);
  });
  return types.some((type) => DEFAULT_TYPES.includes(type)) ? types : [...DEFAULT_TYPES, ...types];
}

/** Several secrets, separated by commas, each sign: a receiver can then move to the new one in its own time. */
export function signingKeys(secrets: string): Buffer[] {
  return secrets.split(',').map((secret) => {
    const base64 = secret.trim().replace(/^whsec_/, '');
    if (BASE64.test(base64)) return Buffer.from(base64, 'base64');
    throw new Error('SLIPWAY_WEBHOOK_SECRET must be "whsec_" and then base64, as from "openssl rand -base64 32".');
  });
}

/** A release's event also has what a receiver would otherwise have to work out. */
function dataOf(notice: Notice): object {
  // A receiver that was written for release 0.1.0 may read `data.app` and `data.images` of any event.
  if (isActionEvent(notice)) return { ...notice.data, app: subjectOf(notice), images: notice.data.images ?? [] };
  if (!isReleaseEvent(notice)) return notice.data;
  const { type, data } = notice;
  const stage = stageReached(data);
  const command = stage && type === 'release.awaiting-approval' ? approveCommandFor(data.id, stage.name) : undefined;
  return { ...releaseWithoutLogs(data), stage: stage?.name, approveCommand: command };
}

/** `now` is the time of this try, since receivers refuse an old timestamp. */
export function webhookMessage(notice: Notice, keys: Buffer[], now: number): Message {
  const { id, type, time } = notice;
  const body = JSON.stringify({
    specversion: '1.0',
    id,
    source: '/slipway',
    type: `dev.slipway.${type}`,
    subject: subjectOf(notice),
    time,
    datacontenttype: 'application/json',
    data: dataOf(notice),
  });
  const timestamp = String(Math.floor(now / 1000));
  const sign = (key: Buffer): string =>
    `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64')}`;
  return {
    body,
    headers: {
      'content-type': 'application/cloudevents+json; charset=utf-8',
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      ...(keys.length > 0 && { 'webhook-signature': keys.map(sign).join(' ') }),
    },
  };
}
