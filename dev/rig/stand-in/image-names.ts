import { createHash } from 'node:crypto';
import { originalTag } from '../programs.js';

const digestOf = (text: string): string => `sha256:${createHash('sha256').update(text).digest('hex')}`;

function fullRepository(name: string): string {
  if (/^(localhost|[^/]*[.:][^/]*)\//.test(name)) return name;
  return name.includes('/') ? `docker.io/${name}` : `docker.io/library/${name}`;
}

/** How containerd names the image of a container that has started: by its first tag on the node, or else by its id. */
export function resolveImage(reference: string): { image: string; imageID: string } {
  const [, name = '', tag = 'latest', digest] = /^(.*?)(?::([\w.-]+))?(?:@(.*))?$/.exec(reference) ?? [];
  const repository = fullRepository(name);
  if (digest) return { image: digestOf(digest), imageID: `${repository}@${digest}` };
  const image = `${repository}:${originalTag(tag)}`;
  return { image, imageID: `${repository}@${digestOf(image)}` };
}
