// A value that `slipway/write-to` names, whatever kind of file it is in.
import type { Scope } from '../place.js';
import type { Doc } from '../repo.js';
import { childrenOf, type Data, type Path } from '../yaml/data.js';
import type { Step } from '../yaml/key-path.js';
import type { WriteTo } from './annotation.js';

export interface Field {
  doc: Doc;
  where: string;
  /** The last part of its key. */
  name: string;
  /** Absent in a file that is not YAML. */
  path?: Path;
  /** Empty for a key that is yet to be added. */
  read(): string;
  write(text: string): void;
}

/** As much of the key as exists, and the steps that remain. */
export function resolveKey(
  get: (path: Path) => Data | undefined,
  document: number,
  key: Step[],
): { path: Path; missing: Step[] } {
  const path: (string | number)[] = [document];
  for (const [depth, step] of key.entries()) {
    const items = (): number[] => childrenOf(get(path)).map((_, index) => index);
    const picked =
      typeof step === 'object' ? items().find((index) => get([...path, index, step.field]) === step.equals) : step;
    if (picked === undefined || get([...path, picked]) === undefined) return { path, missing: key.slice(depth) };
    path.push(picked);
  }
  return { path, missing: [] };
}

export function warnOfNewKey(scope: Scope, { where }: WriteTo): void {
  scope.warnings.add(`slipway/write-to names ${where}, which did not exist and has been added.`);
}
