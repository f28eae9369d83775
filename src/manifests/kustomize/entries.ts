// The entries of `images`, in a kustomization or in a source.
import { formatImage, type ImageRef, splitImage } from '../../domain/common/image.js';
import type { Doc } from '../repo.js';
import { changedFields, type Fields, isKnown, type Version, versionIn, withVersion } from '../version.js';
import { at, listAt, type Path, textAt } from '../yaml/data.js';
import { fitsPattern } from './selectors.js';

interface Rule {
  name: string;
  newName?: string;
  version: Version;
}
export type FileEntry = Rule & { doc: Doc; path: Path };
export type SourceEntry = Rule & { text: string };
export type Entry = FileEntry | SourceEntry;

export function entriesIn(doc: Doc): FileEntry[] {
  return listAt(doc.data, 0, 'images').map((entry, index) => ({
    name: textAt(entry, 'name') ?? '',
    newName: textAt(entry, 'newName'),
    version: versionIn({ tag: textAt(entry, 'newTag'), digest: textAt(entry, 'digest') }),
    doc,
    path: [0, 'images', index],
  }));
}

/** Argo CD runs `kustomize edit set image`, which replaces entries of the same name whole and sorts them all. */
export function withSourceImages(own: FileEntry[], texts: string[]): Entry[] {
  if (texts.length === 0) return own;
  const entries = new Map<string, Entry>(own.map((entry) => [entry.name, entry]));
  for (const text of texts) {
    const { name: newName, tag, digest } = splitImage(text.slice(text.indexOf('=') + 1));
    const name = text.includes('=') ? text.slice(0, text.indexOf('=')) : newName;
    const replaced = entries.get(name);
    entries.set(name, {
      name,
      newName: newName === '*' ? replaced?.newName : text.includes('=') ? newName : undefined,
      version: versionIn({
        tag: tag === '*' ? replaced?.version.tag : tag,
        digest: digest === '*' ? replaced?.version.digest : digest,
      }),
      text,
    });
  }
  return [...entries.values()].sort((one, other) => (one.name < other.name ? -1 : 1));
}

/** Kustomize takes a name as a pattern, and compares it as written: `nginx` does not match `docker.io/library/nginx`. */
export function matches({ name }: Entry, image: string): boolean {
  return (
    [image, image.split('@')[0], splitImage(image).name].includes(name) || fitsPattern(name, splitImage(image).name)
  );
}

export function applyEntry({ newName, version }: Entry, image: string): string {
  const { name, ...old } = splitImage(image);
  return formatImage({ ...(isKnown(version) ? version : old), name: newName ?? name });
}

export function newEntry(name: string, { tag, digest }: Version): Record<string, string> {
  return { name, ...(tag && { newTag: tag }), ...(digest && { digest }) };
}

export function writeEntry({ doc, path, newName }: FileEntry, wanted: ImageRef): void {
  // Kustomize would append a `newTag` to the tag that the name already has.
  if (newName && isKnown(splitImage(newName))) return doc.set([...path, 'newName'], withVersion(newName, wanted));
  const keys = { tag: [...path, 'newTag'], digest: [...path, 'digest'] };
  const current: Fields = { tag: textAt(doc.data, ...keys.tag) ?? '', digest: textAt(doc.data, ...keys.digest) ?? '' };
  const next = changedFields(current, wanted, doc.path);
  // As with `kustomize edit set image`, a digest alone takes the place of a tag alone, and the other way round.
  const hasTagAlone = current.tag && !current.digest;
  if (hasTagAlone && !wanted.tag && next.digest) next.tag = '';
  for (const [field, other] of [['tag', 'digest'] as const, ['digest', 'tag'] as const]) {
    if (next[field] !== '') continue;
    const canRename = next[other] && at(doc.data, keys[other]) === undefined;
    doc.remove(keys[field], canRename ? keys[other].at(-1)?.toString() : undefined);
  }
  if (next.tag) doc.set(keys.tag, next.tag);
  if (next.digest) doc.set(keys.digest, next.digest);
}
