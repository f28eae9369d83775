// The two custom resources, in the shape of their CRDs.
import type { Condition, ObjectMeta } from '../common/cluster.js';
import type { Status } from '../rollout/result.js';

export const API_GROUP = 'slipway.dev';
export const API_VERSION = 'v1alpha1';

/** Most urgent first. */
export const REASONS = [
  'InitialSynthesis',
  'ForcedResynthesis',
  'CompositionModified',
  'InputModified',
  'DeferredInputModified',
  'SynthesizerModified',
  'Retry',
] as const;
export type SynthesisReason = (typeof REASONS)[number];

export type StoredMeta = ObjectMeta & { uid: string; resourceVersion: string; generation: number };

export interface InputKind {
  group?: string;
  version: string;
  kind: string;
}

export interface Ref {
  key: string;
  resource: InputKind & { name?: string; namespace?: string };
  defer?: boolean;
}

export interface ChartSource {
  repoURL: string;
  path?: string;
  revision?: string;
}

/** The fleet's last deferred dispatch. */
export interface Cooldown {
  started: string;
  /** How many times in a row a deferred input has gone before a Synthesizer's change that was due. */
  passedOver: number;
}

export interface SynthesizerStatus {
  /** The generation that `failed` and `conditions` are about. */
  observedGeneration?: number;
  failed?: string[];
  conditions?: Condition[];
  cooldown?: Cooldown;
}

export interface Synthesizer {
  metadata: StoredMeta;
  spec: {
    function?: { name: string; args?: string[] };
    helm?: ChartSource;
    timeout?: string;
    refs?: Ref[];
    rollout?: { maxInFlight?: number; maxFailures?: number };
  };
  status?: SynthesizerStatus;
}

export interface InputRevision {
  key: string;
  resourceVersion: string;
  revision?: number;
  synthesizerGeneration?: number;
}

export interface FunctionResult {
  message: string;
  severity: 'error' | 'warning' | 'info';
  tags?: Record<string, string>;
}

/** One attempt at rendering a Composition. Times are ISO 8601. */
export interface Synthesis {
  uuid: string;
  reason: SynthesisReason;
  attempts: number;
  deferred: boolean;
  initialized: string;
  observedCompositionGeneration: number;
  observedSynthesizerGeneration: number;
  /** The uid tells a Synthesizer from an earlier one of the same name, whose generations also began at 1. */
  synthesizer: { name: string; uid: string };
  inputRevisions: InputRevision[];
  /** The `slipway/force-resynthesis` annotation at dispatch. */
  forceResynthesis?: string;
  /** It is a trial of a new generation of the Synthesizer, so the gate counts its outcome. */
  gated?: boolean;
  /** The uuid of the in-flight synthesis that it replaced. */
  replaces?: string;
  results?: FunctionResult[];
  /** When the render ended. */
  synthesized?: string;
  /** When it ended with no verdict. It will be tried again. */
  canceled?: string;
  renderFailed?: boolean;
  commit?: string;
  rollout?: { id: string; status: Status };
  /** Git went back to the last output that was deployed. */
  rolledBack?: boolean;
  /** When it was found deployed. */
  ready?: string;
}

/** Names one synthesis of one Composition. */
export interface SynthesisRef {
  /** `namespace/name`. */
  composition: string;
  uuid: string;
}

export interface CompositionStatus {
  inputRevisions?: InputRevision[];
  /** From dispatch until its output is in git. */
  inFlightSynthesis?: Synthesis;
  currentSynthesis?: Synthesis;
  previousSynthesis?: Synthesis;
  /** Where a rollback finds its manifests. */
  lastDeployedCommit?: string;
  /** Why the last synthesis failed. */
  error?: string;
  /** What must exist or agree before it can be rendered. */
  waitingFor?: string;
}

export interface Composition {
  metadata: StoredMeta & { namespace: string };
  spec: {
    synthesizer: { name: string };
    application: string;
    bindings?: { key: string; resource: { name: string; namespace?: string } }[];
    values?: Record<string, unknown>;
  };
  status?: CompositionStatus;
}

/** `namespace/name`. */
export const compositionId = ({ metadata }: Composition): string => `${metadata.namespace}/${metadata.name}`;

/** Names a synthesis's workflow and its row in the ledger. */
export const synthesisRolloutId = (uuid: string): string => `synthesis-${uuid}`;

export const latestSynthesis = ({ status }: Composition): Synthesis | undefined =>
  status?.inFlightSynthesis ?? status?.currentSynthesis;

/** The synthesis that may still write to git. */
export function writingSynthesis({ status }: Composition): Synthesis | undefined {
  return status?.inFlightSynthesis?.canceled ? undefined : status?.inFlightSynthesis;
}

/** The syntheses whose workflow should be running. */
export function unfinishedSyntheses(composition: Composition): Synthesis[] {
  const { currentSynthesis, previousSynthesis } = composition.status ?? {};
  const verifying = [currentSynthesis, previousSynthesis].filter((one) => one?.rollout?.status === 'running');
  return [writingSynthesis(composition), ...verifying].filter((one) => one !== undefined);
}

export const forceToken = ({ metadata }: Composition): string | undefined =>
  metadata.annotations?.['slipway/force-resynthesis'] || undefined;

/** Whether `synthesis` used this very generation. */
export function usedGeneration(synthesis: Synthesis, { metadata }: Synthesizer): boolean {
  return synthesis.synthesizer.uid === metadata.uid && synthesis.observedSynthesizerGeneration === metadata.generation;
}

/** Whether the Synthesizer that `synthesis` used has been edited since, or deleted and made again. */
export function isOutdated(synthesis: Synthesis, { metadata }: Synthesizer): boolean {
  const { synthesizer, observedSynthesizerGeneration: observed } = synthesis;
  if (synthesizer.name !== metadata.name) return false;
  return synthesizer.uid !== metadata.uid || (observed > 0 && observed < metadata.generation);
}

/** The Synthesizer did not give usable output. The message names the cause and the way out. */
export class RenderError extends Error {
  override readonly name = 'RenderError';
}
