// Keeps what each app reads from one commit to the next, so that a write in a monorepo does not read every app again.
// An answer is kept only while the app's spec, and each file and listing that went into it, are provably the same.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { appId } from '../../domain/common/app-id.js';
import type { Application } from '../../domain/common/application.js';
import { HOUR } from '../../domain/common/duration.js';
import { type Files, type GitTree, repositoryKey, type Target } from '../../domain/common/files.js';
import { untilRoomToParse } from '../../threads/budget.js';
import { offload } from '../../threads/offload.js';
import { targetKey } from '../revisions.js';
import { appReads, type Sibling, type SourceReads } from './app-reads.js';
import { changedPaths } from './changed-paths.js';

/** Apps that are read at once share git's commands. Between two such groups the process attends to other work. */
const APPS_AT_ONCE = 250;
const MAX_TREES = 100;
const MAX_BRANCHES = 50;
const APP_READS_MODULE = new URL('./app-reads.js', import.meta.url).href;

interface Answer {
  sibling: Sibling;
  reads: SourceReads[];
  /** The real paths that were read or listed to find `reads`. */
  inputs: string[];
}

/** The answers that hold for one tree. */
interface TreeAnswers {
  /** By `keyOf` the sibling. */
  bySibling: Map<string, Answer>;
  /** Plans take turns, so that each finds what those before it have worked out. Never rejects. */
  lastTurn: Promise<unknown>;
}

const answersByTree = new LRUCache<string, TreeAnswers>({ max: MAX_TREES });
/** Where the next tree of a branch starts from. It expires, since `tree` may hold a whole push in memory. */
const latestByBranch = new LRUCache<string, { tree: GitTree; answers: TreeAnswers }>({
  max: MAX_BRANCHES,
  ttl: 8 * HOUR,
  ttlAutopurge: true,
});

/** Each app has its own budget of YAML. Counted together, many small apps would move the plan to a thread, which has no cache. */
function appReadsAlone(args: Parameters<typeof appReads>, onSlow?: () => void): Promise<SourceReads[]> {
  const task = { moduleUrl: APP_READS_MODULE, name: appReads.name };
  return offload({ onMainThread: () => appReads(...args), task, args: () => args, onSlow });
}

const keyOf = ({ app, revision, isForManifest }: Sibling): string => `${appId(app)} ${revision} ${isForManifest}`;

const haveSameSpec = (one: Application, other: Application): boolean =>
  one === other || JSON.stringify(one.spec) === JSON.stringify(other.spec);

async function inGroups<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  for (let start = 0; start < items.length; start += APPS_AT_ONCE) {
    if (start > 0) await nextTurn();
    await Promise.all(items.slice(start, start + APPS_AT_ONCE).map(work));
  }
}

/** Has no `inputs` if a read was refused: that may have been git's passing state, and not the tree's. */
async function findReads(
  sibling: Sibling,
  target: Target,
  files: Files,
  onSlow?: () => void,
): Promise<{ reads: SourceReads[]; inputs?: string[] }> {
  const inputs = new Set<string>();
  const realPaths = new Map<string, Promise<string>>();
  let hasFailed = false;
  function recordFailure(error: unknown): never {
    hasFailed = true;
    throw error;
  }
  function realPath(path: string): Promise<string> {
    const real = realPaths.get(path) ?? files.realPath(path).catch(recordFailure);
    realPaths.set(path, real);
    return real;
  }
  const recordingFiles: Files = {
    realPath,
    async read(path) {
      inputs.add(await realPath(path));
      const content = await files.read(path).catch(recordFailure);
      if (content) await untilRoomToParse(content.length);
      return content;
    },
    async list(directory) {
      inputs.add(await realPath(directory));
      return files.list(directory).catch(recordFailure);
    },
  };
  const reads = await appReadsAlone([sibling, target, recordingFiles], onSlow);
  return hasFailed ? { reads } : { reads, inputs: [...inputs] };
}

async function copyUnaffected(
  from: { tree: GitTree; answers: TreeAnswers },
  tree: GitTree,
  to: Map<string, Answer>,
): Promise<void> {
  await from.answers.lastTurn;
  // The earlier tree may have left the mirror.
  const changed = await changedPaths(from.tree, tree).catch(() => undefined);
  if (!changed) return;
  for (const [key, answer] of from.answers.bySibling) {
    if (!answer.inputs.some((path) => changed.has(path))) to.set(key, answer);
  }
}

function answersFor(target: Target, tree: GitTree): TreeAnswers {
  const key = `${repositoryKey(target.repoURL)} ${tree.id}`;
  const known = answersByTree.get(key);
  if (known) return known;
  const bySibling = new Map<string, Answer>();
  const latest = latestByBranch.get(targetKey(target));
  const answers = { bySibling, lastTurn: latest ? copyUnaffected(latest, tree, bySibling) : Promise.resolve() };
  answersByTree.set(key, answers);
  latestByBranch.set(targetKey(target), { tree, answers });
  return answers;
}

/** Takes from `answers` what it has, and adds the rest. */
async function lookUp(
  answers: Map<string, Answer>,
  siblings: Sibling[],
  target: Target,
  files: Files,
  onSlow?: () => void,
): Promise<SourceReads[][]> {
  const reads: SourceReads[][] = [];
  const unanswered: [index: number, Sibling][] = [];
  for (const [index, sibling] of siblings.entries()) {
    const answer = answers.get(keyOf(sibling));
    const holds =
      answer?.sibling.argoNamespace === sibling.argoNamespace && haveSameSpec(answer.sibling.app, sibling.app);
    if (!holds) {
      unanswered.push([index, sibling]);
      continue;
    }
    reads[index] = answer.reads;
    // Lets go of the older Application, and spares the next plan the comparison.
    answer.sibling = sibling;
  }
  await inGroups(unanswered, async ([index, sibling]) => {
    const found = await findReads(sibling, target, files, onSlow);
    reads[index] = found.reads;
    if (found.inputs) answers.set(keyOf(sibling), { sibling, reads: found.reads, inputs: found.inputs });
  });
  return reads;
}

/** What `appReads` gives for each sibling, in their order. Nothing is kept for files that are not a git tree. */
export function readsOfSiblings(
  siblings: Sibling[],
  target: Target,
  files: Files,
  onSlow?: () => void,
): Promise<SourceReads[][]> {
  if (!files.tree) return lookUp(new Map(), siblings, target, files, onSlow);
  const answers = answersFor(target, files.tree);
  const turn = answers.lastTurn
    .then(() => nextTurn())
    .then(() => lookUp(answers.bySibling, siblings, target, files, onSlow));
  answers.lastTurn = turn.then(
    () => undefined,
    () => undefined,
  );
  return turn;
}
