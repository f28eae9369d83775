// Where recorded histories go. A history is written once: recording it again would hide a change that strands workflows.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';

export interface HistoryFolder {
  /** Throws if the recording holds one of the `forbidden` texts. */
  save(name: string, recording: unknown, forbidden?: string[]): void;
}

/** As JSON, with the payloads decoded. */
export function readableJson(history: unknown): string {
  return JSON.stringify(history, (key, value) =>
    key === 'data' && typeof value === 'string' ? Buffer.from(value, 'base64').toString() : value,
  );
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
    save(name, recording, forbidden = []) {
      const readable = readableJson(recording);
      if (forbidden.some((text) => readable.includes(text)))
        throw new Error(`The history ${name} holds a secret or a path of this machine, and was not saved.`);
      mkdirSync(directory, { recursive: true });
      writeFileSync(`${directory}/${name}.json`, `${JSON.stringify(recording)}\n`, { flag: 'wx' });
    },
  };
}
