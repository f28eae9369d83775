import { sameRepository, splitImage } from '../common/image.js';
import type { Source } from './result.js';

export interface CommitSummary {
  app: string;
  images: string[];
  previousImages: string[];
  isRollback: boolean;
  author?: string;
  subject?: string;
  breakGlass?: string;
  source?: Source;
}

function shortVersion(image: string): string {
  const { tag, digest = '' } = splitImage(image);
  return tag ?? digest.slice(0, 'sha256:'.length + 12);
}

export function commitSubject({ app, images, isRollback }: CommitSummary): string {
  const versions = [...new Set(images.map(shortVersion))];
  const summary = versions.length > 3 ? `${images.length} images` : versions.join(', ');
  return isRollback ? `Roll ${app} back to ${summary}` : `Deploy ${summary} to ${app}`;
}

/** Subject and body. Users' text never starts a line, where it could pass for a trailer. */
export function commitMessage(summary: CommitSummary): string {
  const { images, previousImages, author, subject, breakGlass, source = {} } = summary;
  const imageLines = images.map((image) => {
    const before = previousImages.find((previous) => sameRepository(previous, image));
    return before && before !== image ? `${before} -> ${image}` : image;
  });
  const authorLines = [
    author && `Asked for by ${author}`,
    subject && `Authenticated as ${subject}`,
    breakGlass && `Break-glass reason is ${breakGlass}`,
  ];
  const sourceLines = [
    source.commit && `Built from commit ${source.commit}`,
    source.time && `Source committed at ${source.time}`,
    source.url && `Built by ${source.url}`,
  ];
  const paragraphs = [[commitSubject(summary)], imageLines, authorLines, sourceLines];
  return paragraphs
    .map((lines) => lines.filter(Boolean).join('\n'))
    .filter(Boolean)
    .join('\n\n');
}
