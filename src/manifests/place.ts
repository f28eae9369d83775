import type { Application } from '../domain/common/application.js';
import type { ImageRef } from '../domain/common/image.js';
import type { Doc, Repo } from './repo.js';
import type { Version } from './version.js';

/** An image that the files name. */
export interface Sighting {
  /** Several where the files leave open which registry applies. */
  names: string[];
  version: Version;
  /** The version is a default that nobody wrote here, such as the chart's `appVersion`. */
  implied?: boolean;
  /** For messages. */
  where: string;
}

/** Something that sets the version of an image. Finding one is cheap; `write` works out which bytes to change. */
export interface Place extends Sighting {
  repo?: Repo;
  /** Throws a `Refusal` if it cannot be done safely. */
  write(wanted: ImageRef): Promise<void>;
}

/** What the readers of an Application's sources need. */
export interface Scope {
  app: Application;
  argoNamespace: string;
  registryProxy?: string;
  /** Undefined for a repository that slipway may not use. */
  open(repoURL: string, revision: string | undefined): Promise<Repo | undefined>;
  /** Why this app may not edit the file, as a clause; undefined if it may. */
  obstacle(doc: Doc): Promise<string | undefined>;
  warnings: Set<string>;
  /** What could not be looked into, as sentences, in case an image is not found. */
  blindSpots: Set<string>;
}
