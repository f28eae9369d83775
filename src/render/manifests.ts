// What a renderer's output must be before it may go to git.
import { type ObjectMeta, templateImages, type WorkloadObject } from '../domain/common/cluster.js';
import { quoted } from '../domain/common/errors.js';
import { parseImage } from '../domain/common/image.js';
import { isRecord } from '../domain/common/json.js';
import { MAX_IMAGES } from '../domain/rollout/request.js';
import { isSecret } from '../domain/synthesis/inputs.js';
import { RenderError } from '../domain/synthesis/resources.js';

const MAX_DEPTH = 100;
const MAX_VALUES = 250_000;
const WORKLOAD_KIND =
  /^(\/Pod|apps\/(Deployment|StatefulSet|DaemonSet|ReplicaSet)|batch\/(Job|CronJob)|argoproj\.io\/Rollout)$/;

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  [field: string]: unknown;
}

const isText = (value: unknown): value is string => typeof value === 'string' && value.trim() !== '';
const groupOf = ({ apiVersion }: Manifest): string => apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));

export function identityOf(manifest: Manifest): string {
  return [manifest.kind, groupOf(manifest), manifest.metadata.namespace, manifest.metadata.name].join(' ');
}

function checkSize(output: unknown): void {
  let values = 0;
  (function visit(value: unknown, depth: number): void {
    if (depth > MAX_DEPTH) throw new RenderError(`The output is invalid: it nests more than ${MAX_DEPTH} levels deep.`);
    if (++values > MAX_VALUES)
      throw new RenderError(`The output is too large: it has more than ${MAX_VALUES} values. Split the Composition.`);
    if (typeof value === 'number' && !Number.isFinite(value))
      throw new RenderError(`The output is invalid: Kubernetes has no number ${value}.`);
    if (typeof value === 'object' && value) for (const child of Object.values(value)) visit(child, depth + 1);
  })(output, 0);
}

/** Argo CD applies the members of anything that has `items`, whatever its kind. */
const flattenLists = (item: unknown): unknown[] =>
  isRecord(item) && Array.isArray(item.items) ? item.items.flatMap(flattenLists) : [item];

function checkManifest(item: unknown, index: number): Manifest {
  const { apiVersion, kind, metadata } = isRecord(item) ? item : {};
  const { name, namespace } = isRecord(metadata) ? metadata : {};
  const fields = { apiVersion, kind, 'metadata.name': name, ...(Boolean(namespace) && { namespace }) };
  const missing = Object.entries(fields).find(([, value]) => !isText(value))?.[0];
  if (missing) throw new RenderError(`The output is invalid: item ${index + 1} needs ${missing}, as a string.`);
  const manifest = item as Manifest;
  if (isSecret(groupOf(manifest), manifest.kind)) {
    throw new RenderError(
      `The output holds the Secret ${quoted(name)}, which must not go to git: refer to a Secret by name, or render an ExternalSecret or SealedSecret.`,
    );
  }
  return manifest;
}

/** The resources among `items`, checked, and in an order that does not depend on the renderer's. */
export function manifestsOf(items: unknown[], isWanted: (manifest: Manifest) => boolean = () => true): Manifest[] {
  checkSize(items);
  const byIdentity = new Map<string, Manifest>();
  for (const manifest of items.flatMap(flattenLists).map(checkManifest).filter(isWanted)) {
    if (byIdentity.has(identityOf(manifest))) {
      const what = quoted(`${manifest.kind}/${manifest.metadata.name}`);
      throw new RenderError(`The output is invalid: it holds a duplicate of ${what}. Render each resource once.`);
    }
    byIdentity.set(identityOf(manifest), manifest);
  }
  if (byIdentity.size === 0)
    throw new RenderError(
      'The output is empty, and would have Argo CD prune everything: render at least one resource.',
    );
  return [...byIdentity].sort(([one], [other]) => (one < other ? -1 : 1)).map(([, manifest]) => manifest);
}

function imagesIn(manifest: Manifest): unknown[] {
  try {
    return WORKLOAD_KIND.test(`${groupOf(manifest)}/${manifest.kind}`)
      ? templateImages(manifest as WorkloadObject)
      : [];
  } catch {
    throw new RenderError(`The output is invalid: the containers of ${quoted(manifest.metadata.name)} are not a list.`);
  }
}

/** The images that the workloads run, as many as a rollout takes. */
export function imagesOf(manifests: Manifest[]): string[] {
  const images = manifests.flatMap(imagesIn).filter(isText).filter(parseImage);
  return [...new Set(images)].sort().slice(0, MAX_IMAGES);
}
