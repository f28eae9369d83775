// KRM functions: a ResourceList on stdin, and another on stdout.
import { realpath } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { quoted } from '../domain/common/errors.js';
import { isRecord } from '../domain/common/json.js';
import { type Composition, type FunctionResult, RenderError } from '../domain/synthesis/resources.js';
import { identityOf, type Manifest, manifestsOf } from './manifests.js';
import { parseOutput } from './off-thread.js';
import { inScratchDirectory, type Limits, run } from './process.js';

const INPUT_KEY = 'slipway/input-key';
const MAX_RESULTS = 20;
const MAX_MESSAGE_LENGTH = 500;

export interface FunctionCall {
  name: string;
  args?: string[];
  functionsDirectory?: string;
  composition: Composition;
  /** By key, in ref order. */
  inputs: Map<string, Manifest>;
}

export async function locateFunction(name: string, functionsDirectory: string | undefined): Promise<string> {
  if (!functionsDirectory)
    throw new RenderError(`The function ${quoted(name)} cannot run: set SLIPWAY_FUNCTIONS_DIR on the worker.`);
  if (/^\w[\w.-]*$/.test(name)) {
    const path = join(functionsDirectory, name);
    const [root, program] = await Promise.all([realpath(functionsDirectory), realpath(path)]).catch(() => []);
    if (root && program?.startsWith(root + sep)) return path;
  }
  throw new RenderError(
    `There is no function ${quoted(name)} in SLIPWAY_FUNCTIONS_DIR: name a file in that folder, not a path or a link out of it.`,
  );
}

function inputResourceList({ composition, inputs }: FunctionCall): string {
  // The status, resourceVersion and managedFields change with each synthesis.
  // A function that copied them would never give the same output twice.
  const metadata = { ...composition.metadata, resourceVersion: undefined, managedFields: undefined };
  const functionConfig = { ...composition, metadata, status: undefined };
  const items = [...inputs].map(([key, input]) => ({
    ...input,
    metadata: { ...input.metadata, annotations: { ...input.metadata.annotations, [INPUT_KEY]: key } },
  }));
  return JSON.stringify({ apiVersion: 'config.kubernetes.io/v1', kind: 'ResourceList', items, functionConfig });
}

async function parseResourceList(stdout: Buffer): Promise<{ items: unknown[]; results: FunctionResult[] }> {
  const [list, ...more] = await parseOutput(stdout, 'function');
  if (list === undefined) return { items: [], results: [] };
  const isOneResourceList = more.length === 0 && isRecord(list) && list.kind === 'ResourceList';
  const [items, results] = isOneResourceList ? [list.items ?? [], list.results ?? []] : [];
  if (!Array.isArray(items) || !Array.isArray(results)) {
    throw new RenderError('The output is invalid: print one ResourceList with a list of items, and log to stderr.');
  }
  return { items, results: results.map(resultOf) };
}

function resultOf(result: unknown): FunctionResult {
  const { message, severity, tags } = isRecord(result) ? result : { message: result };
  const text = (value: unknown): string =>
    typeof value === 'string' ? value.slice(0, MAX_MESSAGE_LENGTH).replace(/\p{Cc}+/gu, ' ') : '';
  const level = text(severity).toLowerCase();
  const entries = isRecord(tags) ? Object.entries(tags).slice(0, 10) : [];
  return {
    message: text(message),
    // The KRM specification makes `error` the default.
    severity: level === 'warning' || level === 'info' ? level : 'error',
    ...(entries.length > 0 && { tags: Object.fromEntries(entries.map(([key, value]) => [text(key), text(value)])) }),
  };
}

/** A function that fails may still have said why in its results. */
async function resultsDespiteFailure(stdout: Buffer): Promise<FunctionResult[]> {
  try {
    return (await parseResourceList(stdout)).results;
  } catch {
    return [];
  }
}

export async function runFunction(
  call: FunctionCall,
  limits: Limits,
): Promise<{ manifests: Manifest[]; results: FunctionResult[] }> {
  const label = `The function ${call.name}`;
  const program = await locateFunction(call.name, call.functionsDirectory);
  const { stdout, failure } = await inScratchDirectory((directory) =>
    run({ label, program, args: call.args ?? [], directory, input: inputResourceList(call) }, limits),
  );
  const { items, results } = failure
    ? { items: [], results: await resultsDespiteFailure(stdout) }
    : await parseResourceList(stdout);
  const error = results.find(({ severity }) => severity === 'error');
  if (error) throw new RenderError(`${label} reported an error: ${error.message}`);
  if (failure) throw new RenderError(failure);

  // Many functions pass their input through. Applying it would change it, and so cause the next render.
  const inputIdentities = new Set([...call.inputs.values()].map(identityOf));
  const isPassedThrough = (item: Manifest): boolean =>
    inputIdentities.has(identityOf(item)) && !!item.metadata.annotations?.[INPUT_KEY];
  return { manifests: manifestsOf(items, (item) => !isPassedThrough(item)), results: results.slice(0, MAX_RESULTS) };
}
