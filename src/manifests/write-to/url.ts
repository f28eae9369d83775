// A version inside a URL, such as that of a remote base, which follows an image's tag.
import { formatImage } from '../../domain/common/image.js';
import type { Place } from '../place.js';
import { cannotWrite } from '../repo.js';
import type { Field } from './field.js';

const IN_QUERY = /(?<=[?&](?:ref|version)=(?:[^&]*\/)?)[\w.-]+(?=&|$)/;
const IN_PATH = /(?<=[/@_-])v?\d+(?:\.\d+)+(?:-[\w.]+?)?(?=(?:\.ya?ml|\.json)?(?:[/?#]|$))|(?<=\/)v\d+(?=\/)/g;

export const holdsUrl = ({ read }: Field): boolean => /^[\w+:]+:\/\/|[?&](ref|version)=/.test(read());

/** `version` with a leading `v` if and only if `model` has one. */
function spelledLike(model: string, version: string): string {
  if (![model, version].every((text) => /^v?\d/.test(text))) return version;
  return (model.startsWith('v') ? 'v' : '') + version.replace(/^v/, '');
}

/** `tag` is the image's tag as another place or the pods have it, which shows how the two are spelt. */
export function urlPlace(image: string, field: Field, tag: string | undefined): Place {
  const url = field.read();
  const pathStart = url.indexOf('/', url.indexOf('//') + 2);
  const old = IN_QUERY.exec(url)?.[0] ?? url.slice(pathStart).match(IN_PATH)?.at(-1);
  return {
    names: [image],
    version: old ? { tag: spelledLike(tag ?? old, old) } : {},
    where: field.where,
    repo: field.doc.repo,
    holdsOnlyTag: true,
    async write(wanted) {
      if (!wanted.tag) return;
      if (!old)
        throw cannotWrite(
          `Cannot write ${formatImage(wanted)}: the URL at ${field.where} has no version. Take that entry out of slipway/write-to.`,
        );
      const next = tag && spelledLike(tag, old) !== old ? spelledLike(old, wanted.tag) : wanted.tag;
      const inPath = url.slice(pathStart).replace(IN_PATH, (version) => (version === old ? next : version));
      field.write(IN_QUERY.test(url) ? url.replace(IN_QUERY, next) : url.slice(0, pathStart) + inPath);
    },
  };
}
