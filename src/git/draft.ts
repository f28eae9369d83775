// A chain of new commits, made in memory.
import { quoted, Refusal } from '../domain/common/errors.js';
import { type Files, MAX_FILE_BYTES } from '../domain/common/files.js';
import type { Commit } from './history.js';
import { formatIdentity, withTrailers } from './message.js';
import { type Blob, type GitObject, type Location, MODES, objectId, type ObjectSource, Tree } from './objects.js';
import type { Sign } from './signing.js';
import { tooLarge, treeFiles } from './tree-files.js';
import type { Committer, Edit, Update } from './types.js';

export class Draft implements ObjectSource {
  /** Oldest first. */
  readonly commits: Commit[] = [];
  readonly objects = new Map<string, GitObject & { parsed?: Tree | Buffer }>();
  private readonly isDraft = (id: string): boolean => this.objects.has(id);

  constructor(
    /** The parent of the first commit. */
    readonly start: Commit,
    private readonly source: ObjectSource,
    private readonly committer: Committer,
    private readonly sign: Sign | undefined,
  ) {}

  get tip(): Commit {
    return this.commits.at(-1) ?? this.start;
  }

  filesAt({ tree }: Commit): Files {
    return treeFiles(this, tree);
  }

  async tree(id: string, location?: Location): Promise<Tree> {
    const parsed = this.objects.get(id)?.parsed;
    return parsed instanceof Tree ? parsed : this.source.tree(id, location && { ...location, isDraft: this.isDraft });
  }

  async blob(id: string, location: Location): Promise<Blob> {
    return this.objects.get(id)?.content ?? this.source.blob(id, { ...location, isDraft: this.isDraft });
  }

  /** The new trees and blobs that the last commit still has. */
  objectsOfTip(id = this.tip.tree): [id: string, object: Tree | Buffer][] {
    const parsed = this.objects.get(id)?.parsed;
    if (!parsed) return [];
    const below = parsed instanceof Tree ? parsed.entries.flatMap((entry) => this.objectsOfTip(entry.id)) : [];
    return [[id, parsed], ...below];
  }

  /** Adds a commit, unless the edit changes no byte. */
  async commit({ trailers, author }: Update<Edit>, { changes, message }: Edit): Promise<Commit | undefined> {
    const parent = this.tip;
    let tree = parent.tree;
    for (const { path, after } of changes) {
      if (after.length > MAX_FILE_BYTES) throw tooLarge(path, after.length);
      const files = treeFiles(this, tree);
      if ((await files.read(path))?.equals(after)) continue;
      const realPath = await files.realPath(path);
      tree = await this.withFile(await this.tree(tree), realPath.split('/'), after, realPath);
    }
    if (tree === parent.tree) return undefined;

    // Never dated before the rollout's start, whatever the clock says: a retry searches for it only that far back.
    const seconds = Math.floor(Math.max(Date.now(), Date.parse(trailers.startedAt) || 0) / 1000);
    const { name, email } = this.committer;
    const headers = [
      `tree ${tree}`,
      `parent ${parent.id}`,
      `author ${formatIdentity(author ?? name, email)} ${seconds} +0000`,
      `committer ${formatIdentity(name, email)} ${seconds} +0000`,
    ];
    const text = await this.commitText(headers, withTrailers(message, trailers));
    const id = this.addObject({ type: 'commit', content: Buffer.from(text) });
    this.commits.push({ id, tree, parents: [parent.id], time: seconds * 1000, trailers });
    return this.tip;
  }

  /** A signature covers the commit without it, and becomes a last header whose further lines start with a space. */
  private async commitText(headers: string[], message: string): Promise<string> {
    const unsigned = [...headers, '', message].join('\n');
    if (!this.sign) return unsigned;
    const signature = (await this.sign(unsigned)).trimEnd().replaceAll('\n', '\n ');
    return [...headers, `gpgsig ${signature}`, '', message].join('\n');
  }

  /** Makes a copy of `tree` that has `content` at the path of these parts, and returns its id. */
  private async withFile(tree: Tree, [name = '', ...below]: string[], content: Buffer, path: string): Promise<string> {
    const old = tree.get(name);
    const isLast = below.length === 0;
    const refusal = (problem: string): Refusal =>
      new Refusal('cannot-write', `${quoted(path)} cannot be written, since ${problem}: choose another path.`);
    if (!name || /^\.git$|\0/i.test(name)) throw refusal(`git allows no file named ${quoted(name)}`);
    if (old?.mode === MODES.submodule) throw refusal(`${quoted(name)} is a submodule`);
    if (old && isLast === (old.mode === MODES.directory))
      throw refusal(`${quoted(name)} is a ${isLast ? 'directory' : 'file'}`);

    const id = isLast
      ? this.addObject({ type: 'blob', content }, content)
      : await this.withFile(old ? await this.tree(old.id) : new Tree([]), below, content, path);
    const mode = old?.mode ?? (isLast ? MODES.file : MODES.directory);
    const changed = tree.with({ name, rawName: Buffer.from(name), mode, id });
    return this.addObject({ type: 'tree', content: changed.encode() }, changed);
  }

  private addObject(object: GitObject, parsed?: Tree | Buffer): string {
    const id = objectId(object);
    this.objects.set(id, { ...object, parsed });
    return id;
  }
}
