import type { Api } from '../../api/api.js';
import type { Caller } from '../../auth/caller.js';
import type { ArgoNamespaces } from '../../domain/common/app-id.js';
import type { Log } from '../../domain/common/log.js';
import type { LinkBases } from '../../domain/rollout/links.js';
import type { RolloutResult } from '../../domain/rollout/result.js';
import type { Content } from './html.js';

/** What the markup depends on, besides the facts that it shows. */
export interface Viewer {
  caller: Caller;
  links: LinkBases;
}

/** One request for the page. */
export interface Visit extends Viewer {
  api: Api;
  argoNamespaces: ArgoNamespaces;
  /** Adds what each running rollout waits for. */
  withWaitingFor(results: RolloutResult[]): Promise<RolloutResult[]>;
  log: Log;
}

export interface View {
  title: string;
  main: Content;
  /** How many things need a person, if the view lists them. */
  attentionCount?: number;
  /** For a view that is costly to make. */
  refreshMs?: number;
}
