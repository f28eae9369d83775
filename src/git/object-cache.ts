import type { Tree } from './objects.js';

const MAX_BYTES = 48 * 1024 * 1024;
/** Roughly what a tree's entry, or a blob apart from its content, takes on the heap. */
const OVERHEAD = 400;

const weightOf = (object: Tree | Buffer): number =>
  OVERHEAD + (Buffer.isBuffer(object) ? object.length : object.entries.length * OVERHEAD);

/** The most recently used trees and blobs of all repositories. An id names its content, so nothing here goes stale. */
export class ObjectCache {
  private readonly objects = new Map<string, Tree | Buffer>();
  private bytes = 0;

  constructor(private readonly maxBytes = MAX_BYTES) {}

  get(id: string): Tree | Buffer | undefined {
    const object = this.objects.get(id);
    if (object && this.objects.delete(id)) this.objects.set(id, object);
    return object;
  }

  set(id: string, object: Tree | Buffer): void {
    if (this.get(id)) return;
    this.objects.set(id, object);
    this.bytes += weightOf(object);
    for (const [oldest, evicted] of this.objects) {
      if (this.bytes <= this.maxBytes) return;
      this.objects.delete(oldest);
      this.bytes -= weightOf(evicted);
    }
  }
}
