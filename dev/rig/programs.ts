// What the program in an image does, on both nodes. The last `-word` of the image's tag decides; CONTRIBUTING.md lists them.

/** Times are seconds from a container's start, and `Infinity` is never. */
export interface Program {
  readyAfter: number;
  /** In a pod's first run of the container. */
  crashAfter: number;
  /** In every later run. */
  crashAgainAfter: number;
  fillDiskAfter: number;
  leaksMemory: boolean;
  isLive: boolean;
  /** Otherwise it exits 0 on SIGTERM. */
  ignoresSigterm: boolean;
}

export type Pull =
  | { kind: 'normal' }
  | { kind: 'not-found' }
  /** The first attempt fails, and the second takes `seconds`. */
  | { kind: 'retried'; seconds: number };

const HEALTHY: Program = {
  readyAfter: 0,
  crashAfter: Infinity,
  crashAgainAfter: Infinity,
  fillDiskAfter: Infinity,
  leaksMemory: false,
  isLive: true,
  ignoresSigterm: false,
};

const PROGRAMS = new Map<string, (seconds?: number) => Partial<Program>>([
  ['slow', (seconds = 8) => ({ readyAfter: seconds })],
  ['unready', () => ({ readyAfter: Infinity })],
  ['crash', () => ({ crashAfter: 0, crashAgainAfter: 0 })],
  ['exit', (seconds = 1) => ({ crashAfter: seconds, crashAgainAfter: seconds })],
  ['hiccup', () => ({ crashAfter: 0 })],
  ['flap', (seconds = 4) => ({ crashAfter: seconds, crashAgainAfter: 0 })],
  ['oom', () => ({ leaksMemory: true })],
  ['hang', () => ({ readyAfter: Infinity, isLive: false })],
  ['probe', () => ({ readyAfter: Infinity, isLive: false, ignoresSigterm: true })],
  ['fill', (seconds = 3) => ({ fillDiskAfter: seconds })],
  ['hog', (seconds = 3) => ({ fillDiskAfter: seconds, ignoresSigterm: true })],
]);

/** `image` may be a whole reference, or only its tag. */
export function endingOf(image: string): { word: string; seconds?: number } {
  const [, word = '', seconds] = /-([a-z]+)(\d+(?:\.\d+)?)?(?:@.*)?$/.exec(image) ?? [];
  return { word, seconds: seconds === undefined ? undefined : Number(seconds) };
}

export function programOf(image: string): Program {
  const { word, seconds } = endingOf(image);
  return { ...HEALTHY, ...PROGRAMS.get(word)?.(seconds) };
}

export function pullOf(image: string): Pull {
  const { word, seconds = 8 } = endingOf(image);
  if (word === 'nopull') return { kind: 'not-found' };
  return word === 'slowpull' ? { kind: 'retried', seconds } : { kind: 'normal' };
}

/** The tag whose content `tag` has. */
export const originalTag = (tag: string): string => (endingOf(tag).word === 'retag' ? 'v1' : tag);
