// What one push would carry, and what each update in it would be told.
import { setTimeout as sleep } from 'node:timers/promises';
import { backoff, SECOND } from '../domain/common/duration.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import type { Files, OpenFiles } from '../domain/common/files.js';
import { Draft } from './draft.js';
import { isDenial } from './failure.js';
import type { Commit } from './history.js';
import type { Footing, Heads, Lane } from './lane.js';
import { isSameStep } from './message.js';
import type { Ticket } from './ticket.js';
import { treeFiles } from './tree-files.js';
import type { Edit, GitOptions, UpdateOutcome } from './types.js';

/** How long an update's own code may hold up the others, the first time. */
const FIRST_PATIENCE = 5 * SECOND;

interface Services {
  committer: GitOptions['committer'];
  open: OpenFiles;
  /** Takes the ticket out of the queue until `until` settles. */
  setAside(ticket: Ticket, until: Promise<unknown>): void;
}

/** Given where the pushed branch is now. */
type Answer = (tip: string | undefined) => void;

class Slow extends Error {
  constructor(readonly work: Promise<unknown>) {
    super('it took too long');
  }
}

/** An edit may read another repository, whose silence must not become this one's. */
async function unlessSlow<T>(ticket: Ticket, work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Slow(work)), FIRST_PATIENCE * 2 ** Math.min(ticket.delays, 4)).unref();
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

export class Batch {
  readonly draft: Draft;
  /** The tickets that have a commit in the draft. */
  readonly writers: Ticket[] = [];
  /** Answers that hold only if the heads are current and the draft lands. */
  private readonly answers = new Map<Ticket, Answer>();

  constructor(
    private readonly lane: Lane,
    private readonly heads: Heads,
    private readonly footing: Footing,
    private readonly services: Services,
  ) {
    this.draft = new Draft(footing.start, lane.mirror.objectsOf(footing.start, lane.pushTo), services.committer);
  }

  async add(ticket: Ticket): Promise<void> {
    if (ticket.isSettled) return;
    let answer: Answer;
    try {
      answer = await this.decide(ticket);
    } catch (error) {
      if (isDenial(error)) answer = () => ticket.settle({ kind: 'rejected', message: error.message });
      else if (error instanceof Slow || (error instanceof Outage && error.code === 'git-unreachable'))
        return this.delay(ticket, 'The edit could not be made', error);
      else answer = () => ticket.fail(error);
    }
    const isCertain = this.draft.commits.length === 0 && this.heads.asOf >= ticket.needsHeadAfter;
    if (isCertain) answer(this.heads.tip);
    else this.answers.set(ticket, answer);
  }

  /** Whether every writer still wants its commit. One that cannot say is asked again later. */
  async isWanted(): Promise<boolean> {
    const answers = this.writers.map(async (ticket) => {
      try {
        if (await unlessSlow(ticket, ticket.update.stillWanted())) return true;
        ticket.end('withdrawn', true);
      } catch (error) {
        this.delay(ticket, 'slipway could not check that the change is still wanted', error);
      }
      return false;
    });
    return (await Promise.all(answers)).every(Boolean);
  }

  get hasOpenAnswers(): boolean {
    return this.answers.size > 0;
  }

  landed(): void {
    for (const answer of this.answers.values()) answer(this.draft.tip.id);
  }

  private async decide(ticket: Ticket): Promise<Answer> {
    const { update } = ticket;
    const { draft, footing, lane } = this;
    const says = (outcome: UpdateOutcome<Edit>): Answer => ticket.settle.bind(ticket, outcome);
    const holds = (kind: 'pushed' | 'unchanged', { id }: Commit, edit: Edit): Answer =>
      says({ kind, commit: id, branch: lane.branch, edit });
    const editAt = (commit: Commit): Promise<Edit> => this.edit(ticket, draft.filesAt(commit));

    const known = [...draft.commits.toReversed(), ...footing.earlier];
    const own = known.findLast(({ stamp }) => isSameStep(stamp, update.stamp));
    if (own) return holds('pushed', own, await this.editBefore(own, known, ticket));
    if (!ticket.mayPush) return (tip) => ticket.giveUp({ tip });

    // Commit times have whole seconds.
    const started = Date.parse(update.stamp.startedAt) - SECOND;
    const by = known.find(({ stamp, time }) => stamp && time > started && update.yieldsTo(stamp))?.stamp;
    if (by) return says({ kind: 'overtaken', by });

    const isProposal = lane.pushTo !== lane.branch && draft.tip !== footing.base;
    const onTarget = isProposal ? await editAt(footing.base) : undefined;
    if (onTarget?.changes.length === 0) return holds('unchanged', footing.base, onTarget);

    const edit = await editAt(draft.tip);
    const commit = await draft.commit(update, edit);
    if (commit) this.writers.push(ticket);
    return holds(commit || isProposal ? 'pushed' : 'unchanged', draft.tip, edit);
  }

  /** The edit that an earlier try made. */
  private async editBefore(own: Commit, known: Commit[], ticket: Ticket): Promise<Edit> {
    const parent = known.find(({ id }) => id === own.parents[0]) ?? own;
    const files = this.draft.commits.includes(parent)
      ? this.draft.filesAt(parent)
      : treeFiles(this.lane.mirror.objectsOf(parent, this.lane.pushTo), parent.tree);
    return this.edit(ticket, files);
  }

  private edit(ticket: Ticket, files: Files): Promise<Edit> {
    return unlessSlow(ticket, ticket.update.edit(files, this.services.open));
  }

  private delay(ticket: Ticket, what: string, error: unknown): void {
    ticket.trouble = `${what}: ${messageOf(error)}`;
    const pause = backoff(++ticket.delays, SECOND / 4, 5 * SECOND, Math.random());
    this.services.setAside(ticket, error instanceof Slow ? error.work : sleep(pause, undefined, { ref: false }));
  }
}
