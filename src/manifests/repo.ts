// The files that one plan has read, with its edits laid over them.
import { posix } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Refusal } from '../domain/common/errors.js';
import { type FileChange, type Files, MAX_FILE_BYTES, type Target } from '../domain/common/files.js';
import type { Data, Json, Path } from './yaml/data.js';
import { YamlError } from './yaml/documents.js';
import { removeKey, setValue, valueAt } from './yaml/edit.js';
import { decode, type Decoded } from './yaml/encoding.js';
import { parseYaml, type YamlFile } from './yaml/file.js';

const MAX_FILES = 10_000;
const MAX_TOTAL_BYTES = 10 * MAX_FILE_BYTES;
/** Pausing after this much keeps an app with many small files within the main thread's budget. */
const BYTES_PER_TURN = 48 * 1024;

export const cannotWrite = (message: string): Refusal => new Refusal('cannot-write', message);

/** A path from the repository's root, where '' is the root. */
export function joinPath(...parts: string[]): string {
  return posix.join('.', ...parts).replace(/^\.$|^\.\/$|\/$/, '');
}

export const isWithin = (directory: string, path: string): boolean => !directory || path.startsWith(`${directory}/`);

/** The result of `work`, or undefined if it is refused. */
export async function unlessRefused<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** Runs something that parses or edits YAML, and turns its failure into a refusal that names `subject`. */
export function readingYaml<T>(subject: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    throw cannotWrite(`${subject} ${error.message}: correct or simplify it, then deploy again.`);
  }
}

/** One file. It is parsed only when its data is needed. */
export class Doc {
  private readonly decoded: Decoded;
  private yaml?: YamlFile;
  private editedText?: string;

  constructor(
    readonly repo: Repo,
    readonly path: string,
    private readonly before?: Buffer,
  ) {
    this.decoded = decode(before ?? Buffer.alloc(0));
  }

  get text(): string {
    return this.yaml?.text ?? this.editedText ?? this.decoded.text;
  }

  get exists(): boolean {
    return this.before !== undefined || this.text !== '';
  }

  /** One item for each document in the file. */
  get data(): Data[] {
    return readingYaml(this.path, () => this.parsed().data);
  }

  get change(): FileChange | undefined {
    if (this.text === this.decoded.text) return undefined;
    return { path: this.path, before: this.before, after: this.decoded.encode(this.text) };
  }

  /** Also looks into YAML that is held in a string. */
  get(path: Path): Data | undefined {
    return readingYaml(`The YAML inside a string of ${this.path}`, () => valueAt(this.data, path));
  }

  set(path: Path, value: Json): void {
    this.yaml = readingYaml(this.path, () => setValue(this.parsed(), path, value, this.repo.overrideMergeKeys));
  }

  remove(path: Path, renameTo?: string): void {
    this.yaml = readingYaml(this.path, () => removeKey(this.parsed(), path, renameTo));
  }

  /** For a file that is not YAML. */
  replaceText([start, end]: [number, number], text: string): void {
    this.editedText = this.text.slice(0, start) + text + this.text.slice(end);
    this.yaml = undefined;
  }

  private parsed(): YamlFile {
    return (this.yaml ??= parseYaml(this.text));
  }
}

/** A repository at one revision, which `target.branch` holds even if it is not a branch. */
export class Repo {
  private readonly docs = new Map<string, Doc>();
  private bytes = 0;
  private pausedAt = 0;

  constructor(
    readonly target: Target,
    readonly files: Files,
    /** Whether a key that comes through a YAML merge key is set beside it, rather than at its anchor. */
    readonly overrideMergeKeys = false,
  ) {}

  get changes(): FileChange[] {
    return [...this.docs.values()].flatMap(({ change }) => change ?? []);
  }

  /** A file that does not exist is empty, and setting a value creates it. */
  async doc(path: string): Promise<Doc> {
    const real = await this.files.realPath(path);
    const bytes = this.docs.has(real) ? undefined : await this.files.read(real);
    this.bytes += bytes?.length ?? 0;
    if (this.bytes > MAX_TOTAL_BYTES) {
      throw cannotWrite(
        `The app's files are over ${MAX_TOTAL_BYTES / 2 ** 20} MB together: name the one to edit in the annotation slipway/write-to.`,
      );
    }
    const doc = this.docs.get(real) ?? new Doc(this, real, bytes);
    this.docs.set(real, doc);
    if (this.bytes - this.pausedAt > BYTES_PER_TURN) {
      this.pausedAt = this.bytes;
      await nextTurn();
    }
    return doc;
  }

  /** The files down to `depth` folders below `directory`, relative to it, in Argo CD's order. Skips linked folders, as it does. */
  async walk(directory: string, depth: number): Promise<string[]> {
    const found: string[] = [];
    const root = await this.files.realPath(directory);
    const visit = async (below: string, left: number): Promise<void> => {
      const entries = await this.files.list(joinPath(root, below));
      for (const { name, isDirectory } of entries.toSorted((one, other) => (one.name < other.name ? -1 : 1))) {
        const [relative, path] = [joinPath(below, name), joinPath(root, below, name)];
        if (!isDirectory) found.push(relative);
        else if (left > 0 && (await this.files.realPath(path)) === path) await visit(relative, left - 1);
      }
      if (found.length > MAX_FILES) {
        throw cannotWrite(
          `There are over ${MAX_FILES} files under ${root || 'the root'}: name the one to edit in the annotation slipway/write-to.`,
        );
      }
    };
    await visit('', depth);
    return found;
  }
}
