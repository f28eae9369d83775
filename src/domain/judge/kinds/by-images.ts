// For pods that carry no mark of their template, the images are all there is to go by.
import { containersOf, type Pod, podSpecOf, type WorkloadObject } from '../../common/cluster.js';
import { isDigestOnly, lastSegmentOf, splitImage } from '../../common/image.js';
import { specOf } from '../../observer/instance.js';

/** Admission may point an image at a mirror, resolve its tag to a digest, or put another image in its place. */
function isOtherVersion(inPod: string, inTemplate: string): boolean {
  const [has, wanted] = [splitImage(inPod), splitImage(inTemplate)];
  if (lastSegmentOf(has.name) !== lastSegmentOf(wanted.name)) return false;
  if (wanted.digest) return has.digest !== wanted.digest;
  return !isDigestOnly(inPod) && (has.tag ?? 'latest') !== (wanted.tag ?? 'latest');
}

export function podsWithTemplateImages(pods: Pod[], template: WorkloadObject): Pod[] {
  const containers = containersOf(podSpecOf(template));
  return pods.filter((pod) =>
    containers.every(({ name, image = '' }) => {
      const inPod = specOf(pod, name)?.image;
      return inPod !== undefined && !isOtherVersion(inPod, image);
    }),
  );
}
