import type { Application } from '../common/application.js';
import { MINUTE, parseDuration, SECOND } from '../common/duration.js';
import { quoted, Refusal } from '../common/errors.js';
import { MAX_CHECKS, PULL_REQUEST_MODES, type PullRequestMode } from './request.js';

export const DEFAULT_SETTLE = 10 * SECOND;

/** What an Application's annotations say about its rollouts. Durations are milliseconds. */
export interface AppSettings {
  managed: boolean;
  overrideFile: boolean;
  /** Absent for a rollout that version 0.1.0 admitted. */
  checkRender?: boolean;
  grace: number;
  maxRestarts: number;
  /** Absent for a rollout that version 0.1.0 admitted. */
  settle?: number;
  soak: number;
  rollback: boolean;
  /** Undefined leaves it to the worker's setting. */
  acceptSuspended?: boolean;
  showLogs: boolean;
  fireAndForget: boolean;
  composition?: string;
  pullRequest?: PullRequestMode;
  pin?: boolean;
  /** Names from the configuration file's `checks`. */
  checks?: string[];
}

const parseFlag = (text: string): boolean | undefined => (/^(true|false)$/i.test(text) ? /^t/i.test(text) : undefined);
const parseCount = (text: string): number | undefined => (/^[1-9]\d{0,3}$/.test(text) ? Number(text) : undefined);

const parseMode = (text: string): PullRequestMode | undefined => PULL_REQUEST_MODES.find((mode) => mode === text);

function parseNames(text: string): string[] | undefined {
  const names = text.split(/[\s,]+/).filter(Boolean);
  return names.length <= MAX_CHECKS ? names : undefined;
}

/** Throws a `Refusal` for a malformed annotation: guessing could loosen a gate that someone meant to tighten. */
export function settingsOf({ metadata }: Application): AppSettings {
  const annotations = metadata.annotations ?? {};
  function read<T>(name: string, parse: (text: string) => T | undefined, wanted: string): T | undefined {
    const text = annotations[`slipway/${name}`];
    const value = text === undefined ? undefined : parse(text.trim());
    if (text === undefined || value !== undefined) return value;
    throw new Refusal(
      'invalid-request',
      `The annotation slipway/${name} of ${metadata.name} is ${quoted(text)}: set it to ${wanted}.`,
    );
  }
  const flag = (name: string): boolean | undefined => read(name, parseFlag, '"true" or "false"');
  const duration = (name: string): number | undefined => read(name, parseDuration, 'a duration such as 90s or 15m');
  return {
    managed: flag('managed') ?? annotations['argo-watcher/managed'] === 'true',
    overrideFile: flag('override-file') ?? false,
    checkRender: flag('check-render') ?? true,
    grace: duration('grace') ?? MINUTE,
    maxRestarts: read('max-restarts', parseCount, 'a whole number from 1 to 9999') ?? 3,
    settle: duration('settle') ?? DEFAULT_SETTLE,
    soak: duration('soak') ?? 0,
    rollback: flag('rollback') ?? false,
    acceptSuspended: flag('accept-suspended'),
    showLogs: flag('show-logs') ?? false,
    fireAndForget: annotations['argo-watcher/fire-and-forget'] === 'true',
    composition: annotations['slipway/composition'],
    pullRequest: read('pull-request', parseMode, '"merge" or "wait"'),
    pin: flag('pin'),
    checks: read('checks', parseNames, `the names of at most ${MAX_CHECKS} checks, such as "errors,smoke"`),
  };
}
