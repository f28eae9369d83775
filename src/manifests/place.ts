import type { Application, Source } from '../domain/common/application.js';
import type { ImageRef } from '../domain/common/image.js';
import type { Doc, Repo } from './repo.js';
import type { Version } from './version.js';

/** An image that the files name. */
export interface FoundImage {
  /** Several where the files leave open which registry applies. */
  names: string[];
  version: Version;
  /** The version is a default that nobody wrote here, such as the chart's `appVersion`. */
  implied?: boolean;
  /** For messages. */
  where: string;
}

/** Something that sets the version of an image. Finding one is cheap; `write` works out which bytes to change. */
export interface Place extends FoundImage {
  repo?: Repo;
  /** It follows the tag, and has no use for a digest. */
  holdsOnlyTag?: boolean;
  /** Throws a `Refusal` if it cannot be done safely. */
  write(wanted: ImageRef): Promise<void>;
}

/** What the code that reads an Application's sources needs. */
export interface Scope {
  app: Application;
  argoNamespace: string;
  registryProxy?: string;
  /** Undefined for a repository that slipway may not use. */
  open(repoURL: string, revision: string | undefined): Promise<Repo | undefined>;
  /** The commit that a source is read at, where that is known. */
  commitOf?(source: Source): string | undefined;
  /** Whether Argo CD's Helm merges every document of a value file, as Helm 4 does. Unless this says no, it does. */
  mergesValueDocuments?(): Promise<boolean>;
  /** Why this app may not edit the file, as a clause; undefined if it may. */
  whyNotEditable(doc: Doc): Promise<string | undefined>;
  warnings: Set<string>;
  /** The parts of the app that could not be read, as sentences, for the message if an image is not found. */
  unreadParts: Set<string>;
}
