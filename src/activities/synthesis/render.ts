import { ApplicationFailure } from '@temporalio/activity';
import type { Application } from '../../domain/common/application.js';
import { parseDuration, SECOND } from '../../domain/common/duration.js';
import { Outage, Refusal } from '../../domain/common/errors.js';
import { movesGeneration } from '../../domain/synthesis/gate.js';
import { inputAddresses, inputRefusal, inputsWaitFor, revisionOf } from '../../domain/synthesis/inputs.js';
import {
  type Composition,
  type FunctionResult,
  RenderError,
  type Synthesis,
  type Synthesizer,
  usedGeneration,
} from '../../domain/synthesis/resources.js';
import { holds, noted } from '../../domain/synthesis/status.js';
import type { Repositories } from '../../git/types.js';
import type { Store, WholeObject } from '../../kube/synthesis/store.js';
import { generatedFile } from '../../render/file.js';
import { runFunction } from '../../render/function.js';
import { runHelm } from '../../render/helm.js';
import { imagesOf, type Manifest } from '../../render/manifests.js';
import type { RenderSlots } from '../../render/slots.js';
import type { Ticket } from './scheduling.js';

const DEFAULT_TIMEOUT = 30 * SECOND;

export interface RenderDependencies {
  store: Store;
  repositories: Repositories;
  functionsDirectory?: string;
  slots: RenderSlots;
}

/** What the synthesis was dispatched for is no longer so. The scheduler will decide again. */
export class Outdated extends Error {
  constructor(message = 'The Composition changed, or a newer synthesis took the place of this one.') {
    super(message);
  }
}

export interface Job extends Ticket {
  object: Composition;
  synthesis: Synthesis;
  application: Application;
}

export interface Rendered {
  content: Buffer;
  images: string[];
  warnings: string[];
}

async function readSynthesizer(store: Store, { object, synthesis }: Job): Promise<Synthesizer> {
  const { name } = object.spec.synthesizer;
  const synthesizer = await store.synthesizer(name);
  if (!synthesizer) throw new Outdated(`The Synthesizer ${name} was deleted.`);
  const slipsPastGate = !usedGeneration(synthesis, synthesizer) && movesGeneration(object, synthesizer);
  if (slipsPastGate && synthesis.reason !== 'ForcedResynthesis')
    throw new Outdated(`The Synthesizer ${name} changed, and its new generation must pass the gate first.`);
  return synthesizer;
}

async function readInputs(
  store: Store,
  object: Composition,
  synthesizer: Synthesizer,
): Promise<Map<string, WholeObject>> {
  const refusal = synthesizer.spec.refs?.map((ref) => inputRefusal(object, ref)).find(Boolean);
  if (refusal) throw new Refusal('invalid-request', refusal);
  const read = await Promise.all(
    inputAddresses(object, synthesizer).map(async (address) => [address.key, await store.input(address)] as const),
  );
  return new Map(read.flatMap(([key, input]) => (input ? [[key, input]] : [])));
}

async function runSynthesizer(
  { repositories, functionsDirectory }: RenderDependencies,
  { object, application }: Job,
  { spec }: Synthesizer,
  inputs: Map<string, WholeObject>,
  signal: AbortSignal,
): Promise<{ manifests: Manifest[]; results?: FunctionResult[] }> {
  const limits = { timeout: parseDuration(spec.timeout ?? '') ?? DEFAULT_TIMEOUT, signal };
  if (spec.function) return runFunction({ ...spec.function, functionsDirectory, composition: object, inputs }, limits);
  if (!spec.helm) throw new RenderError('The Synthesizer has neither a function nor a chart: give it one.');
  const { repoURL, path, revision } = spec.helm;
  try {
    const chart = {
      files: await repositories.snapshot(repoURL, revision || 'HEAD'),
      path: path ?? '',
      release: object.metadata.name,
      namespace: application.spec.destination?.namespace || object.metadata.namespace,
      values: { ...object.spec.values, ...(inputs.size > 0 && { inputs: Object.fromEntries(inputs) }) },
    };
    return { manifests: await runHelm(chart, limits) };
  } catch (error) {
    // Trying again here would hold the render slot for as long as the chart's repository is away.
    if (error instanceof Outage) throw ApplicationFailure.nonRetryable(error.message, error.code);
    throw error instanceof Refusal ? new RenderError(`The chart cannot be read. ${error.message}`) : error;
  }
}

/** Renders from what the cluster holds now, records what that was, and then frees the render slot. */
export async function render(dependencies: RenderDependencies, job: Job, signal: AbortSignal): Promise<Rendered> {
  const { store } = dependencies;
  const { composition, uuid, object } = job;
  async function note(facts: Partial<Synthesis>): Promise<void> {
    const change = (fresh: Composition): ReturnType<typeof noted> =>
      holds(fresh, uuid) ? noted(fresh, uuid, facts) : undefined;
    if (!(await store.changeComposition(composition, change))) throw new Outdated();
  }

  const synthesizer = await readSynthesizer(store, job);
  const inputs = await readInputs(store, object, synthesizer);
  const inputRevisions = [...inputs].map(([key, { metadata }]) => revisionOf(key, metadata));
  const waitingFor = inputsWaitFor(object, synthesizer, inputRevisions);
  if (waitingFor) throw new Outdated(`The inputs changed, and the Composition now waits for ${waitingFor}.`);
  const { name, uid, generation } = synthesizer.metadata;
  await note({
    inputRevisions,
    synthesizer: { name, uid },
    observedSynthesizerGeneration: generation,
    gated: job.synthesis.gated ?? (movesGeneration(object, synthesizer) || undefined),
    synthesized: undefined,
  });

  const { manifests, results = [] } = await dependencies.slots.run(signal, () =>
    runSynthesizer(dependencies, job, synthesizer, inputs, signal),
  );
  const rendered = { content: generatedFile(composition, manifests), images: imagesOf(manifests) };
  await note({ synthesized: new Date().toISOString(), results: results.length > 0 ? results : undefined });
  return {
    ...rendered,
    warnings: results.filter(({ severity }) => severity === 'warning').map(({ message }) => message),
  };
}
