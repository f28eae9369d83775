import { LRUCache } from 'lru-cache';
import type { Tree } from './objects.js';

const MAX_BYTES = 48 * 1024 * 1024;
/** Roughly what a tree's entry, or a blob apart from its content, takes on the heap. */
const OVERHEAD_BYTES = 400;

/** The most recently used trees and blobs of all repositories. An id names its content, so nothing here goes stale. */
export type ObjectCache = LRUCache<string, Tree | Buffer>;

export function createObjectCache(maxBytes = MAX_BYTES): ObjectCache {
  return new LRUCache({ maxSize: maxBytes, sizeCalculation: bytesOf });
}

function bytesOf(object: Tree | Buffer): number {
  return OVERHEAD_BYTES + (Buffer.isBuffer(object) ? object.length : object.entries.length * OVERHEAD_BYTES);
}
