// Argo CD's `.argocd-source-<app>.yaml`, the last resort.
import { settingsOf } from '../domain/rollout/annotations.js';
import type { Scope } from './place.js';
import { cannotWrite, type Doc } from './repo.js';
import { type RenderedSource, settingAt } from './source.js';
import { at, type Data, type Json, listAt, type Path, textAt } from './yaml/data.js';

export const PARAMETERS = ['helm', 'parameters'];
export const IMAGES = ['kustomize', 'images'];

/** Why the usual place cannot be written, and what the user can do about that. */
export interface Blocker {
  cause: string;
  remedy: string;
}

export const SET_IN_SPEC: Blocker = {
  cause: "the Application's own spec sets it",
  remedy: 'If the Application is itself in git, name that file in the annotation slipway/write-to',
};

/** The override file, if slipway may set an image in it; otherwise a refusal. One that already `holdsImage` needs no annotation. */
export async function overrideFile(
  scope: Scope,
  { override }: RenderedSource,
  image: string,
  { cause, remedy }: Blocker,
  holdsImage = false,
): Promise<Doc> {
  const problem = `Cannot write ${image}: ${cause}. ${remedy}`;
  if (!override) throw cannotWrite(`${problem}.`);
  const whyNot = await scope.whyNotEditable(override);
  if (whyNot) throw cannotWrite(`${problem}. An override file would not do, since ${whyNot}.`);
  if (holdsImage) return override;
  if (!settingsOf(scope.app).overrideFile) {
    throw cannotWrite(
      `${problem}, or set the annotation slipway/override-file: "true" to allow ${override.path}. An app of the same name in another Argo CD that follows this branch would read that file too.`,
    );
  }
  scope.warnings.add(`${image} is set in ${override.path}, which hides its usual place: ${cause}.`);
  return override;
}

function copyOf(item: Data): Json {
  if (!(item instanceof Map)) return textAt(item) ?? '';
  const value = at(item, ['value']);
  return {
    name: textAt(item, 'name') ?? '',
    value: typeof value === 'string' ? value : '',
    ...(textAt(item, 'forceString') === 'true' && { forceString: true }),
  };
}

/** A list in the file replaces the one below it whole, so it starts as a copy of that one. */
function copyHiddenList(scope: Scope, source: RenderedSource | undefined, doc: Doc, list: Path): void {
  const below = source && at(doc.data, [0, ...list]) === undefined ? settingAt(source, list) : undefined;
  const copies = listAt(below?.data, ...list).map(copyOf);
  if (copies.length === 0) return;
  doc.set([0, ...list], copies);
  const origin = below?.doc?.path ?? "the Application's spec";
  scope.warnings.add(
    `${doc.path} now hides ${list.join('.')} of ${origin} behind a copy: make later changes to the copy.`,
  );
}

/** `source` is the one that reads the file, if any does. */
export function setParameter(
  scope: Scope,
  source: RenderedSource | undefined,
  doc: Doc,
  { name, value }: { name: string; value: string },
): void {
  copyHiddenList(scope, source, doc, PARAMETERS);
  const parameters = listAt(doc.data, 0, ...PARAMETERS);
  const indexes = [...parameters.keys()].filter((index) => textAt(parameters, index, 'name') === name);
  if (indexes.length === 0) doc.set([0, ...PARAMETERS, parameters.length], { name, value, forceString: true });
  for (const index of indexes) {
    doc.set([0, ...PARAMETERS, index, 'value'], value);
    // Otherwise Helm reads such a tag as a number, a boolean or null.
    if (/^([1-9]\d*|0|true|false|null)$/i.test(value)) doc.set([0, ...PARAMETERS, index, 'forceString'], true);
  }
}

/** Puts `image` in the place of the entry `replaced`, or at the end. */
export function setImage(scope: Scope, source: RenderedSource, doc: Doc, image: string, replaced?: string): void {
  copyHiddenList(scope, source, doc, IMAGES);
  const images = listAt(doc.data, 0, ...IMAGES).map((item) => textAt(item));
  const index = images.findLastIndex((text) => text === image || text === replaced);
  doc.set([0, ...IMAGES, index < 0 ? images.length : index], image);
}
