// A file that `slipway/write-to` names may hold other apps' Applications too, which must stay as they are.
import type { Application } from '../../domain/common/application.js';
import { type Data, textAt } from '../yaml/data.js';
import { literalParts } from './text-files.js';

/** The indexes of the documents, without those that are another app's Application. */
export function documentsToSearch({ metadata }: Application, documents: Data[]): number[] {
  const applications = documents.filter((data) => textAt(data, 'kind') === 'Application');
  const nameOf = (data: Data): string => textAt(data, 'metadata', 'name') ?? '';
  const named = applications.filter((data) => nameOf(data) === metadata.name);
  const candidates = [
    named.filter((data) => textAt(data, 'metadata', 'namespace') === metadata.namespace),
    named,
    applications.length === 1 ? applications : [],
    // A template or a kustomization may add to the name that the file has.
    applications.filter((data) => literalParts(nameOf(data)).every((part) => metadata.name.includes(part))),
  ];
  const own = candidates.find((some) => some.length > 0) ?? [];
  return documents.flatMap((data, index) => (own.includes(data) || !applications.includes(data) ? index : []));
}
