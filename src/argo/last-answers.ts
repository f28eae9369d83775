// Answers that seldom change, and that a write to git needs. A slow Argo CD must not hold up others' writes for them.
import { LRUCache } from 'lru-cache';
import { within } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { CALL_TIMEOUT_MS } from '../net/http-client.js';
import type { Observation } from './types.js';

/** How long a new answer is waited for when there is an old one. */
const TIMEOUT_MS = SECOND;
const MAX_KEYS = 5000;

export class LastAnswers<T> {
  private readonly answers = new LRUCache<string, { value: T }>({ max: MAX_KEYS });
  /** The questions under way. Callers share each, and its timeout too, so that one hang is waited for once. */
  private readonly questions = new Map<string, Promise<T>>();

  /** `firstTimeoutMs` is how long an answer is waited for when there is no old one. */
  constructor(
    private readonly observation: Pick<Observation, 'knownApplications'>,
    private readonly firstTimeoutMs = CALL_TIMEOUT_MS,
  ) {}

  /** Asks Argo CD, but gives the last answer for `key` if it is slow or known to be unavailable. */
  async get(key: string, ask: () => Promise<T>): Promise<T> {
    try {
      const known = await this.observation.knownApplications(0);
      if (known.kind === 'last-seen') throw new Error(known.why);
      return await (this.questions.get(key) ?? this.startQuestion(key, ask));
    } catch (error) {
      const last = this.answers.get(key);
      if (last) return last.value;
      throw error;
    }
  }

  private startQuestion(key: string, ask: () => Promise<T>): Promise<T> {
    const asking = ask()
      .then((value) => {
        this.answers.set(key, { value });
        return value;
      })
      .finally(() => this.questions.delete(key));
    const question = within(this.answers.has(key) ? TIMEOUT_MS : this.firstTimeoutMs, asking);
    this.questions.set(key, question);
    return question;
  }
}
