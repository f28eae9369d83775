import { appId } from '../domain/common/app-id.js';
import type { Application } from '../domain/common/application.js';
import type { Target } from '../domain/common/files.js';
import { sameRepository } from '../domain/common/image.js';
import { watchedImages, watcherFolder } from './argo-watcher.js';
import { cannotWrite } from './repo.js';
import { isGit, targetKey, targetOf, whyNotABranch } from './revisions.js';
import { editedSources } from './source.js';
import { writeToEntries } from './write-to/annotation.js';

/** The branches that a write of these images could go to. Needs no files. */
export function writeTargets(app: Application, images: string[], registryProxy?: string): Target[] {
  const [entries, watched] = [writeToEntries(app), watchedImages(app)];
  const all = images.flatMap((wanted) => {
    const isWanted = ({ image }: { image: string }): boolean => sameRepository(image, wanted, registryProxy);
    if (entries.some(isWanted)) return entries.filter(isWanted).flatMap(({ targets }) => targets);
    if (watched.some(isWanted)) return watcherFolder(app)?.target ?? [];
    return editedSources(app).filter(isGit).map(targetOf);
  });
  const targets = all.filter((target) => !whyNotABranch(target));
  if (targets.length > 0) {
    return targets.filter((one, index) => targets.findIndex((other) => targetKey(other) === targetKey(one)) === index);
  }
  const writeTo = 'name the file that holds the tag in the annotation slipway/write-to, as IMAGE=REPO_URL//FILE#KEY';
  throw cannotWrite(
    all[0]
      ? `Cannot write to ${appId(app)}: ${whyNotABranch(all[0])}. Set targetRevision to a branch, or ${writeTo}.`
      : `Cannot write to ${appId(app)}: it has no git source. Keep its values in git, or ${writeTo}.`,
  );
}

/** The branches that a write of any image could go to. */
export function allWriteTargets(app: Application): Target[] {
  const annotated = [...writeToEntries(app), ...watchedImages(app)].map(({ image }) => image);
  // No annotation can name the empty image, so it stands for those that are detected.
  return writeTargets(app, [...annotated, '']);
}
