// The settings of a running worker, which follow the configuration file.
import { isDeepStrictEqual } from 'node:util';
import { SECOND } from '../domain/common/duration.js';
import { messageOf, UsageError } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import type { Env } from './context.js';
import { configPath, parseConfigFile, readConfigText } from './file.js';
import { parseSettings } from './parse.js';
import type { Config } from './schema.js';

/** Polling sees what `fs.watch` misses: a ConfigMap's swapped symlink, and a file that an editor has replaced. */
export const CONFIG_POLL_INTERVAL = SECOND;
/** A refused file is tried again although it is unchanged, since a secret that it names may have been mounted since. */
const POLLS_BETWEEN_RETRIES = 3;

export interface LiveConfig {
  /** The last valid settings. Ask at each use; keep the answer only for work that must not see a change. */
  current(): Config;
  /** Calls `listener` after each change. Returns the function that ends that. */
  onChange(listener: (config: Config) => void): () => void;
}

/** The settings as they are now, for what is built once. Only `auth` and the look-ups by Argo CD follow later changes. */
export function settingsAtStart(live: LiveConfig): Config {
  return {
    ...live.current(),
    argoNamespaces: (argo) => live.current().argoNamespaces(argo),
    argoUiUrls: (argo) => live.current().argoUiUrls(argo),
    argoNames: () => live.current().argoNames(),
    auth: () => live.current().auth(),
  };
}

type Reading = { kind: 'text'; text: string } | { kind: 'unreadable'; problem: string };

export class ReloadingConfig implements LiveConfig {
  private readonly path: string | undefined;
  private readonly listeners = new Set<(config: Config) => void>();
  private config: Config;
  /** The text that `config` was made of. */
  private appliedText = '';
  private lastReading?: Reading;
  /** How many polls in a row have found `lastReading` again. */
  private unchangedPolls = 0;
  private lastLogged?: { reading: Reading; problem: string };

  /** Throws as `readConfig` does. */
  constructor(
    private readonly env: Env,
    private readonly log: Log,
  ) {
    this.path = configPath(env);
    if (this.path) this.appliedText = readConfigText(this.path);
    this.config = parseSettings(env, this.path ? parseConfigFile(this.path, this.appliedText) : undefined);
  }

  current(): Config {
    return this.config;
  }

  onChange(listener: (config: Config) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Acts only on what two polls in a row have read, since half of a file may well be valid. */
  poll(): void {
    if (!this.path) return;
    const reading = read(this.path);
    this.unchangedPolls = isDeepStrictEqual(reading, this.lastReading) ? this.unchangedPolls + 1 : 0;
    this.lastReading = reading;
    const isStable = this.unchangedPolls > 0;
    const isTryDue = (this.unchangedPolls - 1) % POLLS_BETWEEN_RETRIES === 0;
    if (!isStable || !isTryDue) return;
    if (reading.kind === 'unreadable') return this.logOnce(reading, reading.problem);
    try {
      this.apply(this.path, reading.text);
    } catch (error) {
      this.logOnce(reading, messageOf(error));
    }
  }

  private apply(path: string, text: string): void {
    const isChanged = text !== this.appliedText;
    if (isChanged) {
      const file = parseConfigFile(path, text);
      if (file.data === null) throw new UsageError(`${path} is empty: to remove every section, write {} in it.`);
      this.config = parseSettings(this.env, file);
      this.appliedText = text;
      this.notifyListeners();
    }
    if (isChanged || this.lastLogged) this.log.info({ path }, 'reloaded the configuration file');
    this.lastLogged = undefined;
  }

  private notifyListeners(): void {
    for (const listener of this.listeners) {
      try {
        listener(this.config);
      } catch (error) {
        this.log.error({ error: messageOf(error) }, 'could not apply a part of the new configuration');
      }
    }
  }

  private logOnce(reading: Reading, problem: string): void {
    if (isDeepStrictEqual({ reading, problem }, this.lastLogged)) return;
    this.lastLogged = { reading, problem };
    this.log.error({ error: problem }, 'the configuration file is invalid, so the last valid one stays in use');
  }
}

function read(path: string): Reading {
  try {
    return { kind: 'text', text: readConfigText(path) };
  } catch (error) {
    return { kind: 'unreadable', problem: messageOf(error) };
  }
}
