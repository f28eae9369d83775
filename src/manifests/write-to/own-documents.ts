// A file that `slipway/write-to` names may hold other apps' Applications too, which must stay as they are.
import type { Application } from '../../domain/common/application.js';
import { type Data, textAt } from '../yaml/data.js';
import { literalParts } from './text-files.js';

/** Whether a template's actions could turn `name` into `appName`. */
function mayRenderAs(name: string, appName: string): boolean {
  const parts = literalParts(name);
  return parts.length > 1 && parts.every((part) => appName.includes(part));
}

/**
 * The indexes of the documents, without the other Applications if the app's own is among them.
 * If it is not, any of them may be a parent's or be renamed later, and only the key can tell.
 */
export function documentsToSearch({ metadata }: Application, documents: Data[]): number[] {
  const applications = documents.filter((data) => textAt(data, 'kind') === 'Application');
  const nameOf = (data: Data): string => textAt(data, 'metadata', 'name') ?? '';
  const named = applications.filter((data) => nameOf(data) === metadata.name);
  const candidates = [
    named.filter((data) => textAt(data, 'metadata', 'namespace') === metadata.namespace),
    named,
    applications.filter((data) => mayRenderAs(nameOf(data), metadata.name)),
  ];
  const own = candidates.find((some) => some.length > 0) ?? applications;
  return documents.flatMap((data, index) => (own.includes(data) || !applications.includes(data) ? index : []));
}
