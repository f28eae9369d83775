// A chain of new commits, made in memory.
import { quoted, Refusal } from '../domain/common/errors.js';
import type { Files } from '../domain/common/files.js';
import type { Commit } from './history.js';
import { identity, stampedMessage } from './message.js';
import { type Entry, type GitObject, idOf, MODES, type ObjectSource, Tree } from './objects.js';
import { refuseIfTooLarge, treeFiles } from './tree-files.js';
import type { Edit, GitOptions, Update } from './types.js';

export class Draft implements ObjectSource {
  /** Oldest first. */
  readonly commits: Commit[] = [];
  readonly objects = new Map<string, GitObject & { parsed?: Tree | Buffer }>();

  constructor(
    readonly start: Commit,
    private readonly source: ObjectSource,
    private readonly committer: GitOptions['committer'],
  ) {}

  get tip(): Commit {
    return this.commits.at(-1) ?? this.start;
  }

  filesAt({ tree }: Commit): Files {
    return treeFiles(this, tree);
  }

  async tree(id: string): Promise<Tree> {
    const parsed = this.objects.get(id)?.parsed;
    return parsed instanceof Tree ? parsed : this.source.tree(id);
  }

  async blob(entry: Entry, parent: Tree): Promise<Buffer> {
    // The neighbours of a blob may be new, and so not in the mirror.
    const stored = (): Tree => new Tree(parent.entries.filter(({ id }) => !this.objects.has(id)));
    return this.objects.get(entry.id)?.content ?? this.source.blob(entry, this.objects.size ? stored() : parent);
  }

  /** Adds a commit, unless the edit changes no byte. */
  async commit({ stamp, author }: Update<Edit>, { changes, message }: Edit): Promise<Commit | undefined> {
    const parent = this.tip;
    let tree = parent.tree;
    for (const { path, after } of changes) {
      refuseIfTooLarge(path, after.length);
      const files = treeFiles(this, tree);
      if ((await files.read(path))?.equals(after)) continue;
      const realPath = await files.realPath(path);
      tree = await this.put(await this.tree(tree), realPath.split('/'), after, realPath);
    }
    if (tree === parent.tree) return undefined;

    // Never before the rollout's start, whatever this machine's clock says: the search for it goes back only that far.
    const seconds = Math.floor(Math.max(Date.now(), Date.parse(stamp.startedAt) || 0) / 1000);
    const { name, email } = this.committer;
    const text = [
      `tree ${tree}`,
      `parent ${parent.id}`,
      `author ${identity(author ?? name, email)} ${seconds} +0000`,
      `committer ${identity(name, email)} ${seconds} +0000`,
      '',
      stampedMessage(message, stamp),
    ].join('\n');
    const id = this.keep({ type: 'commit', content: Buffer.from(text) });
    this.commits.push({ id, tree, parents: [parent.id], time: seconds * 1000, stamp });
    return this.tip;
  }

  /** The id of `tree` with `content` at the path of these parts. */
  private async put(tree: Tree, [name = '', ...below]: string[], content: Buffer, path: string): Promise<string> {
    const old = tree.byName.get(name);
    const isLast = below.length === 0;
    const refusal = (fault: string): Refusal =>
      new Refusal('cannot-write', `${quoted(path)} cannot be written, since ${fault}: choose another path.`);
    if (!name || /^\.git$|\0/i.test(name)) throw refusal(`git allows no file named ${quoted(name)}`);
    if (old?.mode === MODES.submodule) throw refusal(`${quoted(name)} is a submodule`);
    if (old && isLast === (old.mode === MODES.directory))
      throw refusal(`${quoted(name)} is a ${isLast ? 'directory' : 'file'}`);

    const id = isLast
      ? this.keep({ type: 'blob', content }, content)
      : await this.put(old ? await this.tree(old.id) : new Tree([]), below, content, path);
    const mode = old?.mode ?? (isLast ? MODES.file : MODES.directory);
    const changed = tree.with({ name, rawName: Buffer.from(name), mode, id, size: isLast ? content.length : 0 });
    return this.keep({ type: 'tree', content: changed.encode() }, changed);
  }

  private keep(object: GitObject, parsed?: Tree | Buffer): string {
    const id = idOf(object);
    this.objects.set(id, { ...object, parsed });
    return id;
  }
}
