// Every Argo CD of a worker, by name. The named ones follow the configuration file.
import { isDeepStrictEqual } from 'node:util';
import { parseAppId } from '../domain/common/app-id.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import type { Log } from '../domain/common/log.js';
import { connectKube } from '../kube/client.js';
import { createArgoCd } from './connect.js';
import { unknownArgo } from './find-app.js';
import { createHandle, failingConnection, type Subscribe } from './handle.js';
import type { ApiSettings, NamedArgoSettings } from './settings.js';
import type { ArgoCd, ArgoConnections, KnownApplications, Unsubscribe, WatchSettings } from './types.js';

export interface ConnectionsOptions extends Pick<WatchSettings, 'log' | 'onWatchRestart'> {
  /** Connects to the default Argo CD. What it throws is thrown by the constructor. */
  connectDefault: (isArgoNamespace: WatchSettings['isArgoNamespace']) => ArgoCd;
  defaultNamespace: string;
  named: NamedArgoSettings[];
}

interface Entry {
  /** The latest. A connection reads its secrets through them. */
  settings: NamedArgoSettings;
  connection: ArgoCd;
  /** What callers get. It outlasts `connection`. */
  handle: ArgoCd;
  /** Set if `connection` only reports why none could be made. */
  isBroken?: boolean;
}

interface Subscription {
  name: string;
  attach: (connection: ArgoCd) => Unsubscribe;
  detach: Unsubscribe;
}

/** The settings whose change needs a new connection. */
function identityOf({ namespace, access }: NamedArgoSettings): unknown[] {
  return access.kind === 'api'
    ? [namespace, access.url, access.skipTlsVerify, Boolean(access.ca)]
    : [namespace, access.kubeconfig, access.context];
}

function logWithName(log: Log, argo: string): Log {
  const at =
    (level: keyof Log): Log['info'] =>
    (fields, message) =>
      log[level]({ argo, ...fields }, message);
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}

export class Connections implements ArgoConnections {
  private readonly defaultArgo: ArgoCd;
  private readonly entries = new Map<string, Entry>();
  private readonly subscriptions = new Set<Subscription>();
  private readonly listeners = new Set<() => void>();
  private isRunning = false;

  /** Sends nothing yet. */
  constructor(private readonly options: ConnectionsOptions) {
    this.defaultArgo = options.connectDefault((namespace) => this.isArgoNamespace(namespace));
    this.update(options.named);
  }

  for(app: string): ArgoCd {
    const { argo } = parseAppId(app);
    if (argo === undefined) return this.defaultArgo;
    return this.entries.get(argo)?.handle ?? this.handleOf(argo);
  }

  all(): ArgoCd[] {
    return [this.defaultArgo, ...[...this.entries.values()].map(({ handle }) => handle)];
  }

  onChange(listener: () => void): Unsubscribe {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  start(): void {
    this.isRunning = true;
    for (const argo of this.all()) argo.start();
  }

  async stop(): Promise<void> {
    this.isRunning = false;
    await Promise.allSettled(this.all().map((argo) => argo.stop()));
  }

  /** Adds, replaces and removes connections. One whose address is unchanged keeps its watches. */
  update(named: NamedArgoSettings[]): void {
    for (const settings of named) {
      const entry = this.entries.get(settings.name);
      const isSame = entry && !entry.isBroken && isDeepStrictEqual(identityOf(entry.settings), identityOf(settings));
      if (isSame) entry.settings = settings;
      else this.replace(settings.name, settings);
    }
    for (const name of [...this.entries.keys()]) {
      if (!named.some((settings) => settings.name === name)) this.replace(name, undefined);
    }
  }

  /** Without `settings`, removes the Argo CD. */
  private replace(name: string, settings: NamedArgoSettings | undefined): void {
    const old = this.entries.get(name);
    if (settings) this.entries.set(name, this.newEntry(settings, old?.handle.knownApplications(0)));
    else this.entries.delete(name);
    const connection = this.connectionOf(name);
    if (this.isRunning) {
      connection.start();
      this.options.log.info({ argo: name }, settings ? 'connecting to an Argo CD' : 'disconnected from an Argo CD');
    }
    for (const subscription of this.subscriptions) {
      if (subscription.name !== name) continue;
      subscription.detach();
      subscription.detach = subscription.attach(connection);
    }
    void old?.connection.stop();
    for (const listener of [...this.listeners]) listener();
  }

  private newEntry(settings: NamedArgoSettings, seenBefore?: Promise<KnownApplications>): Entry {
    const { name } = settings;
    const handle = this.handleOf(name, seenBefore);
    try {
      const entry: Entry = { settings, handle, connection: this.connect(settings, () => entry) };
      return entry;
    } catch (error) {
      const outage = new Outage('argo-unreachable', `Argo CD ${name}: ${messageOf(error)}`);
      this.options.log.error({ argo: name, error: messageOf(error) }, 'cannot connect to an Argo CD');
      return { settings, handle, connection: failingConnection(name, outage), isBroken: true };
    }
  }

  private connect({ name, namespace, access }: NamedArgoSettings, entry: () => Entry): ArgoCd {
    // The kind of access is part of a connection's identity.
    const latestApi = (): ApiSettings => entry().settings.access as ApiSettings;
    const reconnect = (): void => {
      if (this.isRunning && this.entries.get(name) === entry()) this.replace(name, entry().settings);
    };
    return createArgoCd({
      name,
      namespace,
      log: logWithName(this.options.log, name),
      onWatchRestart: this.options.onWatchRestart,
      isArgoNamespace: (other) => this.isArgoNamespace(other),
      api:
        access.kind === 'api'
          ? {
              ...access,
              token: () => latestApi().token(),
              ca: access.ca && (async () => (await latestApi().ca?.()) ?? ''),
            }
          : undefined,
      kube: () => connectKube({ ...(access.kind === 'kubernetes' && access), onServerChange: reconnect }),
    });
  }

  private isArgoNamespace(namespace: string): boolean {
    const named = [...this.entries.values()].map(({ settings }) => settings.namespace);
    return [this.options.defaultNamespace, ...named].includes(namespace);
  }

  private connectionOf(name: string): ArgoCd {
    return this.entries.get(name)?.connection ?? failingConnection(name, unknownArgo(name, [...this.entries.keys()]));
  }

  private handleOf(name: string, seenBefore?: Promise<KnownApplications>): ArgoCd {
    const subscribe: Subscribe = (attach) => {
      const subscription = { name, attach, detach: attach(this.connectionOf(name)) };
      this.subscriptions.add(subscription);
      return () => {
        if (this.subscriptions.delete(subscription)) subscription.detach();
      };
    };
    return createHandle(name, () => this.connectionOf(name), subscribe, seenBefore);
  }
}
