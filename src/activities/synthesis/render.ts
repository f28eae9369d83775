import { ApplicationFailure } from '@temporalio/activity';
import type { Application } from '../../domain/common/application.js';
import { parseDuration, SECOND } from '../../domain/common/duration.js';
import { Outage, Refusal } from '../../domain/common/errors.js';
import { movesGeneration } from '../../domain/synthesis/gate.js';
import {
  inputAddresses,
  inputRefusal,
  inputsWaitFor,
  olderRevisions,
  revisionOf,
} from '../../domain/synthesis/inputs.js';
import {
  type Composition,
  compositionId,
  type FunctionResult,
  RenderError,
  type Synthesis,
  type Synthesizer,
  usedGeneration,
} from '../../domain/synthesis/resources.js';
import { mayWrite, statusWithProgress } from '../../domain/synthesis/status.js';
import type { Repositories } from '../../git/types.js';
import type { Store, WholeObject } from '../../kube/synthesis/store.js';
import { runFunction } from '../../render/function.js';
import { runHelm } from '../../render/helm.js';
import { imagesOf, type Manifest } from '../../render/manifests.js';
import { generatedFile } from '../../render/off-thread.js';
import type { RenderSlots } from '../../render/slots.js';

const DEFAULT_RENDER_TIMEOUT = 30 * SECOND;

export interface RenderDependencies {
  store: Store;
  repositories: Repositories;
  functionsDirectory?: string;
  slots: RenderSlots;
}

export const REPLACED_MESSAGE = 'The Composition changed, or a newer synthesis took the place of this one.';

/** The resources have changed since the synthesis was dispatched. The scheduler will decide again. */
export class OutdatedSynthesisError extends Error {
  constructor(message = REPLACED_MESSAGE) {
    super(message);
  }
}

export interface RenderJob {
  composition: Composition;
  synthesis: Synthesis;
  application: Application;
  /** Whether an earlier attempt may still push what it has rendered. */
  isRetry: boolean;
}

export interface Rendered {
  content: Buffer;
  images: string[];
  warnings: string[];
}

async function readSynthesizer(store: Store, { composition, synthesis, isRetry }: RenderJob): Promise<Synthesizer> {
  const { name } = composition.spec.synthesizer;
  const synthesizer = await store.synthesizer(name);
  if (!synthesizer) throw new OutdatedSynthesisError(`The Synthesizer ${name} was deleted.`);
  const wouldBypassGate = !usedGeneration(synthesis, synthesizer) && movesGeneration(composition, synthesizer);
  if (wouldBypassGate && synthesis.reason !== 'ForcedResynthesis')
    throw new OutdatedSynthesisError(
      `The Synthesizer ${name} changed, and its new generation must pass the gate first.`,
    );
  // The earlier attempt's output could otherwise reach git under the new generation's number.
  if (isRetry && !usedGeneration(synthesis, synthesizer))
    throw new OutdatedSynthesisError(`The Synthesizer ${name} changed between two attempts to render.`);
  return synthesizer;
}

async function readInputs(
  store: Store,
  composition: Composition,
  synthesizer: Synthesizer,
): Promise<Map<string, WholeObject>> {
  const refusal = synthesizer.spec.refs?.map((ref) => inputRefusal(composition, ref)).find(Boolean);
  if (refusal) throw new Refusal('invalid-request', refusal);
  const read = await Promise.all(
    inputAddresses(composition, synthesizer).map(async (address) => [address.key, await store.input(address)] as const),
  );
  return new Map(read.flatMap(([key, input]) => (input ? [[key, input]] : [])));
}

async function runSynthesizer(
  { repositories, functionsDirectory }: RenderDependencies,
  { composition, application }: RenderJob,
  { spec }: Synthesizer,
  inputs: Map<string, WholeObject>,
  signal: AbortSignal,
): Promise<{ manifests: Manifest[]; results?: FunctionResult[] }> {
  const limits = { timeoutMs: parseDuration(spec.timeout ?? '') ?? DEFAULT_RENDER_TIMEOUT, signal };
  if (spec.function) return runFunction({ ...spec.function, functionsDirectory, composition, inputs }, limits);
  if (!spec.helm) throw new RenderError('The Synthesizer has neither a function nor a chart: give it one.');
  const { repoURL, path, revision } = spec.helm;
  try {
    const chart = {
      files: await repositories.snapshot(repoURL, revision || 'HEAD'),
      path: path ?? '',
      release: composition.metadata.name,
      namespace: application.spec.destination?.namespace || composition.metadata.namespace,
      values: { ...composition.spec.values, ...(inputs.size > 0 && { inputs: Object.fromEntries(inputs) }) },
    };
    return { manifests: await runHelm(chart, limits) };
  } catch (error) {
    // A retry of the activity would hold the render slot for as long as the chart's repository is unavailable.
    if (error instanceof Outage) throw ApplicationFailure.nonRetryable(error.message, error.code);
    throw error instanceof Refusal ? new RenderError(`The chart cannot be read. ${error.message}`) : error;
  }
}

/** Renders from what the cluster holds now, and records that in the status. Setting `synthesized` frees the render slot. */
export async function render(dependencies: RenderDependencies, job: RenderJob, signal: AbortSignal): Promise<Rendered> {
  const { store } = dependencies;
  const { composition } = job;
  const id = compositionId(composition);
  const { uuid } = job.synthesis;
  async function recordProgress(progress: Partial<Synthesis>): Promise<void> {
    const change = (fresh: Composition): ReturnType<typeof statusWithProgress> =>
      mayWrite(fresh, uuid) ? statusWithProgress(fresh, uuid, progress) : undefined;
    if (!(await store.changeComposition(id, change))) throw new OutdatedSynthesisError();
  }

  const synthesizer = await readSynthesizer(store, job);
  const inputs = await readInputs(store, composition, synthesizer);
  const inputRevisions = [...inputs].map(([key, { metadata }]) => revisionOf(key, metadata));
  const waitingFor = inputsWaitFor(composition, synthesizer, inputRevisions);
  if (waitingFor)
    throw new OutdatedSynthesisError(`The inputs changed, and the Composition now waits for ${waitingFor}.`);
  const { name, uid, generation } = synthesizer.metadata;
  // Either attempt's output may reach git. With the older revisions on record, a changed input is rendered again.
  const recorded = job.isRetry ? job.synthesis.inputRevisions : [];
  await recordProgress({
    inputRevisions: olderRevisions(inputRevisions, recorded),
    synthesizer: { name, uid },
    observedSynthesizerGeneration: generation,
    gated: job.synthesis.gated ?? (movesGeneration(composition, synthesizer) || undefined),
    synthesized: undefined,
  });

  const { manifests, results = [] } = await dependencies.slots.run(signal, () =>
    runSynthesizer(dependencies, job, synthesizer, inputs, signal),
  );
  const rendered = { content: await generatedFile(id, manifests), images: imagesOf(manifests) };
  await recordProgress({ synthesized: new Date().toISOString(), results: results.length > 0 ? results : undefined });
  return {
    ...rendered,
    warnings: results.filter(({ severity }) => severity === 'warning').map(({ message }) => message),
  };
}
