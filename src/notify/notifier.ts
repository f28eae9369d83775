import { SECOND } from '../domain/common/duration.js';
import { messageOf, UsageError } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import type { Secret } from '../domain/common/secret.js';
import type { LinkBases } from '../domain/rollout/links.js';
import {
  ACTION_NOTICE_TYPES,
  type Channel,
  CHANNELS,
  type Notice,
  type NoticeType,
  subjectOf,
  WORKFLOW_NOTICE_TYPES,
} from '../domain/rollout/notices.js';
import { createFetch } from '../net/fetch.js';
import type { Env } from '../net/proxy.js';
import { type Message, parseReceiver, post } from './post.js';
import { slackMessageFor } from './slack.js';
import { signingKeys, webhookMessage, webhookTypes } from './webhook.js';

export interface NotifierSettings extends LinkBases {
  webhookUrl?: Secret;
  webhookSecret?: Secret;
  webhookEvents: string[];
  slackUrl?: Secret;
  /** How long a receiver has to answer. */
  timeoutMs?: number;
  /** Has the proxy variables. The process's by default. */
  env?: Env;
}

export interface Notifier {
  /** Whether any channel wants any event of a rollout or a release. */
  readonly enabled: boolean;
  /** The channels that are set up and want this type. */
  channelsFor(type: NoticeType): Channel[];
  /** One try, bounded in time. Does nothing if the channel does not want the notice. Errors hold no secret. */
  deliver(channel: Channel, notice: Notice): Promise<void>;
  /** Reads the secret settings and the proxy variables, and throws a `UsageError` for a malformed one. Sends nothing. */
  check(): Promise<void>;
}

const URL_SETTINGS: Record<Channel, string> = { webhook: 'SLIPWAY_WEBHOOK_URL', slack: 'SLIPWAY_SLACK_URL' };

/** Throws a `UsageError` for an unknown name in SLIPWAY_WEBHOOK_EVENTS. */
export function createNotifier(settings: NotifierSettings, log: Log): Notifier {
  const { webhookSecret, timeoutMs = 10 * SECOND, env = process.env } = settings;
  const fetch = createFetch(env);
  const urls = { webhook: settings.webhookUrl, slack: settings.slackUrl };
  const wantedTypes = {
    webhook: webhookTypes(settings.webhookEvents),
    slack: [...WORKFLOW_NOTICE_TYPES, ...ACTION_NOTICE_TYPES],
  };
  const readKeys = async (): Promise<Buffer[]> => (webhookSecret ? signingKeys(await webhookSecret()) : []);
  const channelsFor = (type: NoticeType): Channel[] =>
    CHANNELS.filter((channel) => urls[channel] && wantedTypes[channel].includes(type));

  async function messageFor(channel: Channel, notice: Notice): Promise<Message | undefined> {
    if (channel === 'slack') return slackMessageFor(notice, settings);
    return webhookMessage(notice, await readKeys(), Date.now());
  }

  return {
    enabled: WORKFLOW_NOTICE_TYPES.flatMap(channelsFor).length > 0,
    channelsFor,

    async deliver(channel, notice) {
      const url = urls[channel];
      if (!url || !wantedTypes[channel].includes(notice.type)) return;
      const rollout = 'startedAt' in notice.data ? notice.data.id : undefined;
      const fields = { channel, event: notice.id, type: notice.type, app: subjectOf(notice), rollout };
      try {
        const message = await messageFor(channel, notice);
        if (!message) return;
        await post(fetch, parseReceiver(URL_SETTINGS[channel], await url(), env), message, timeoutMs);
        log.debug(fields, 'delivered a notification');
      } catch (error) {
        log.warn({ ...fields, error: messageOf(error) }, 'could not deliver a notification');
        throw error;
      }
    },

    async check() {
      try {
        await readKeys();
        for (const channel of CHANNELS) {
          const url = await urls[channel]?.();
          if (url !== undefined) parseReceiver(URL_SETTINGS[channel], url, env);
        }
      } catch (error) {
        throw new UsageError(messageOf(error));
      }
    },
  };
}
