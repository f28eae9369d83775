// What the jobs of Helm and Kustomize have in common.
import { MAX_FILE_BYTES } from '../../domain/common/files.js';

const MAX_FILES = 10_000;
const MAX_TOTAL_BYTES = 10 * MAX_FILE_BYTES;

/** The source cannot be rendered here. The message is a clause that says why, and quotes no file's content. */
export class UnrenderableError extends Error {}

/** Collects a job's files, within limits. */
export class JobFiles {
  readonly files = new Map<string, Buffer>();
  readonly links = new Map<string, string>();
  private entries = 0;
  private bytes = 0;

  add(path: string, content: Buffer | string): void {
    const bytes = typeof content === 'string' ? Buffer.from(content) : content;
    this.count(bytes.length);
    this.files.set(path, bytes);
  }

  /** Folders count too, since symlinks can make any number of them. */
  count(bytes = 0): void {
    this.entries++;
    this.bytes += bytes;
    if (this.entries <= MAX_FILES && this.bytes <= MAX_TOTAL_BYTES) return;
    throw new UnrenderableError(`it has over ${MAX_FILES} files or ${MAX_TOTAL_BYTES / 2 ** 20} MB`);
  }
}

/** Splits at `---` as Kubernetes does, without parsing. Documents with nothing but comments are left out. */
export function splitDocuments(text: string): string[] {
  return text.split(/^---[ \t]*(?:#.*)?\r?$/m).filter((document) => /^[ \t]*[^#%\s]/m.test(document));
}
