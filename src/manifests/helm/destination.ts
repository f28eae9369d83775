// Which layer receives a value.
import { REPOSITORY_SETTINGS } from '../../domain/common/files.js';
import { type Blocker, overrideFile, SET_IN_SPEC, setParameter } from '../override-file.js';
import type { Scope } from '../place.js';
import { cannotWrite, type Doc } from '../repo.js';
import type { RenderedSource } from '../source.js';
import { type Path, textAt } from '../yaml/data.js';
import { formatKey } from '../yaml/key-path.js';
import { moreSpecificFile } from './common-files.js';
import { type Layer, setInLayer, strongestLayerWith, type UnreadValueFile } from './layers.js';

export interface Values {
  scope: Scope;
  source: RenderedSource;
  layers: Layer[];
  unreadFiles: UnreadValueFile[];
}

export interface ValueUpdate {
  image: string;
  /** The key that holds the image's name. A key that no layer has yet goes beside it. */
  nameKey: Path;
  tagKey: Path;
  key: Path;
  value: string;
}

type WritableLayer = Layer & { doc: Doc };

/** The layers where the key could be written, best first. `origin` is the one that sets it now, or the image's name. */
function candidates({ layers }: Values, origin: Layer, key: Path, isNew: boolean): Layer[] {
  const isDefaults = ({ doc }: Layer): boolean =>
    layers.some((layer) => layer.kind === 'defaults' && layer.doc === doc);
  const isFile = ({ kind }: Layer): boolean => kind === 'file' || kind === 'defaults';
  // A list replaces the one below it whole, so one of its items cannot be set from above.
  if (key.some((step) => typeof step === 'number')) return [origin];
  // A key that nobody sets wins from any layer.
  const strongEnough = isNew ? layers : layers.slice(layers.indexOf(origin) + 1);
  const ownFiles = strongEnough.filter((layer) => isFile(layer) && !isDefaults(layer)).toReversed();
  const topDefaults = strongEnough.filter(({ kind, prefix }) => kind === 'defaults' && prefix.length === 0).slice(-1);
  if (isDefaults(origin)) return [...ownFiles, origin, ...topDefaults];
  return isFile(origin) || !isNew ? [origin, ...ownFiles] : [...ownFiles, origin];
}

/** The checksum of a SOPS file covers its plain values too, so after any edit it would no longer decrypt. */
const whyEncrypted = ({ data, path }: Doc): string | undefined =>
  textAt(data, 0, 'sops', 'mac') && `${path} is encrypted with SOPS`;

async function firstWritable({ scope }: Values, layers: Layer[]): Promise<WritableLayer | Blocker> {
  const causes = new Set<string>();
  for (const { doc, ...layer } of layers) {
    const whyNot = doc ? (whyEncrypted(doc) ?? (await scope.whyNotEditable(doc))) : SET_IN_SPEC.cause;
    if (doc && !whyNot) return { ...layer, doc };
    if (whyNot) causes.add(whyNot);
  }
  if (causes.has(SET_IN_SPEC.cause)) return SET_IN_SPEC;
  return {
    cause: [...causes].join(', and '),
    remedy: 'Set the image in a value file that only this app reads, on a branch and last in helm.valueFiles',
  };
}

function checkUnreadFiles(
  { scope, unreadFiles, layers }: Values,
  { image }: ValueUpdate,
  destination: WritableLayer,
): void {
  const position = layers.findLastIndex(({ doc }) => doc === destination.doc);
  for (const { kind, entry } of unreadFiles.filter((file) => file.kind === 'missing' || file.position > position)) {
    if (kind === 'missing') {
      throw cannotWrite(
        `Cannot write ${image}: the value file ${entry} does not exist, so Argo CD cannot render the app. Add it, or set helm.ignoreMissingValueFiles.`,
      );
    }
    if (kind === 'forbidden') {
      throw cannotWrite(
        `Cannot write ${image}: the value file ${entry} may set it, and slipway may not use its repository. Add that to ${REPOSITORY_SETTINGS}.`,
      );
    }
    scope.warnings.add(`The value file ${entry} cannot be read, and wins over ${destination.doc.path}.`);
  }
}

export async function writeValue(values: Values, update: ValueUpdate): Promise<void> {
  const { scope, source, layers } = values;
  const { image, key, value } = update;
  const parameter = { name: formatKey(key), value };
  const winner = strongestLayerWith(layers, key);
  const origin = winner ?? strongestLayerWith(layers, update.nameKey);
  if (!origin) throw new Error(`No layer names ${image}.`);

  const destination = await firstWritable(values, candidates(values, origin, key, !winner));
  if ('cause' in destination) {
    if (origin.kind === 'defaults' && key.some((step) => typeof step === 'number')) {
      throw cannotWrite(
        `Cannot write ${image}: ${destination.cause}, and ${parameter.name} is in a list, which can only be replaced whole. Copy that list to a value file that only this app reads.`,
      );
    }
    const holdsImage =
      source.override !== undefined && strongestLayerWith(layers, update.tagKey)?.doc === source.override;
    return setParameter(scope, source, await overrideFile(scope, source, image, destination, holdsImage), parameter);
  }

  checkUnreadFiles(values, update, destination);
  if (destination.kind === 'parameter') return setParameter(scope, undefined, destination.doc, parameter);
  setInLayer(destination, destination.doc, key, value);
  const ownFile = await moreSpecificFile(layers, destination.doc);
  if (ownFile) {
    scope.warnings.add(
      `${destination.doc.path} looks common to several environments, and an app of another Argo CD may read it. To keep deploys to this app, set ${parameter.name} in ${ownFile.path}.`,
    );
  }
  if (winner?.doc && winner.doc !== destination.doc && textAt(winner.data, ...key)) {
    scope.warnings.add(
      `${parameter.name} is now set in ${destination.doc.path}, which hides it in ${winner.doc.path}.`,
    );
  }
}
