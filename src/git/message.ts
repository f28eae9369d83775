// The text of slipway's commits. docs/git.md describes the trailers, which later versions must keep reading.
import type { CommitTrailers } from './types.js';

/** Lines that a reader could take for slipway's trailers, or that end a message early for git's own tools. */
const MISLEADING_LINE = /^(?=\s*slipway-[\w-]+\s*:|---|# -+ >8)/gim;

const encode = (value: string): string => value.replace(/[%\s\p{Cc}]/gu, encodeURIComponent);

function decode(value: string): string {
  try {
    return decodeURIComponent(value);
  } catch {
    return value;
  }
}

export function withTrailers(message: string, { rollout, startedAt, step, app, images }: CommitTrailers): string {
  const text = message
    .replace(/\r\n?/g, '\n')
    .replace(/(?![\n\t])\p{Cc}/gu, ' ')
    .trim()
    .replace(MISLEADING_LINE, '> ');
  const trailers = [
    `Slipway-Rollout: ${encode(rollout)}`,
    `Slipway-Started: ${encode(startedAt)}`,
    `Slipway-Step: ${step}`,
    `Slipway-App: ${encode(app)}`,
    ...images.map((image) => `Slipway-Image: ${encode(image)}`),
  ];
  return `${text || `Update ${encode(app)}`}\n\n${trailers.join('\n')}\n`;
}

/** Reads the last paragraph only, which in slipway's commits holds no text of a user's. */
export function parseTrailers(message: string): CommitTrailers | undefined {
  const paragraphs = message.replaceAll('\r', '').trimEnd().split('\n\n');
  const lines = paragraphs.slice(1).at(-1)?.split('\n') ?? [];
  const valuesOf = (key: string): string[] =>
    lines
      .filter((line) => line.startsWith(`Slipway-${key}: `))
      .map((line) => decode(line.slice(line.indexOf(' ') + 1)));
  const [rollout, startedAt, step, app] = ['Rollout', 'Started', 'Step', 'App'].map((key) => {
    const values = valuesOf(key);
    return values.length === 1 ? values[0] : undefined;
  });
  if (!rollout || !startedAt || !app || (step !== 'change' && step !== 'rollback')) return undefined;
  return { rollout, startedAt, step, app, images: valuesOf('Image') };
}

/** Whether both are of the same step of the same rollout. */
export function isSameStep(one: CommitTrailers | undefined, other: CommitTrailers): boolean {
  return one?.rollout === other.rollout && one.startedAt === other.startedAt && one.step === other.step;
}

/** `name <email>` for a commit's header. An address within the name is dropped, since nobody has checked it. */
export function formatIdentity(name: string, email: string): string {
  const clean = (text: string): string => text.replace(/[<>\p{Cc}\s]+/gu, ' ').trim();
  return `${clean(name.replace(/<.*>/s, '')) || clean(name) || 'slipway'} <${clean(email)}>`;
}
