// The images that a custom resource names, whatever its schema.
import { parseImage } from '../domain/common/image.js';

const MAX_DEPTH = 20;
const MAX_IMAGES = 100;

function isVersionedImage(text: string): boolean {
  const image = parseImage(text);
  return Boolean(image?.tag ?? image?.digest);
}

function search(value: unknown, key: string, depth: number): string[] {
  // Only under such a key, since `host:8080` and `user:password` look like images too.
  if (typeof value === 'string') return /image/i.test(key) && isVersionedImage(value) ? [value] : [];
  if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return [];
  if (Array.isArray(value)) return value.flatMap((item) => search(item, key, depth + 1));

  const { repository, image, tag, version } = value as Record<string, unknown>;
  const name = repository ?? image;
  const joined = typeof name === 'string' ? `${name}:${String(tag ?? version ?? '')}` : '';
  const nested = Object.entries(value).flatMap(([name, inner]) => search(inner, name, depth + 1));
  return isVersionedImage(joined) ? [joined, ...nested] : nested;
}

/** Only its `spec` is searched: a status may name the version that was. */
export function imagesInResource(resource: { spec?: unknown } | undefined): string[] {
  return [...new Set(search(resource?.spec, '', 0))].slice(0, MAX_IMAGES);
}
