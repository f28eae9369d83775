// Where recorded histories go. A history is written once: recording it again would hide a change that strands workflows.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';

export interface HistoryFolder {
  save(name: string, recording: unknown): void;
}

/** Throws if the folder exists. It is made with the first history, so a run that fails before that can be repeated. */
export function newHistoryFolder(directory: string): HistoryFolder {
  if (existsSync(directory)) {
    throw new Error(
      `${directory} is already recorded, and a history is never overwritten. ` +
        'If it no longer replays, guard the change with patched(). To record a new release, raise the version in package.json or name another folder.',
    );
  }
  return {
    save(name, recording) {
      mkdirSync(directory, { recursive: true });
      writeFileSync(`${directory}/${name}.json`, `${JSON.stringify(recording)}\n`, { flag: 'wx' });
    },
  };
}
