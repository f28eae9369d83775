// Answers that seldom change, and that a write to git needs. A slow Argo CD must not hold up others' writes for them.
import { LRUCache } from 'lru-cache';
import { within } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import type { Observation } from './types.js';

/** How long a new answer is waited for when there is an old one. */
const TIMEOUT_MS = SECOND;
const MAX_KEYS = 5000;

export class LastAnswers<T> {
  private readonly answers = new LRUCache<string, { value: T }>({ max: MAX_KEYS });

  constructor(private readonly observation: Pick<Observation, 'knownApplications'>) {}

  /** Asks Argo CD, but gives the last answer for `key` if it is slow or known to be unavailable. */
  async get(key: string, ask: () => Promise<T>): Promise<T> {
    const last = this.answers.get(key);
    const known = await this.observation.knownApplications(0);
    if (known.kind === 'last-seen') {
      if (last) return last.value;
      throw new Error(known.why);
    }
    const asking = ask().then((value) => {
      this.answers.set(key, { value });
      return value;
    });
    return last ? within(TIMEOUT_MS, asking).catch(() => last.value) : asking;
  }
}
