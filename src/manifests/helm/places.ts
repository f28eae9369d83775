import { formatImage, isTag, sameRepository } from '../../domain/common/image.js';
import type { Place, Scope } from '../place.js';
import type { RenderedSource } from '../source.js';
import { isKnown } from '../version.js';
import { type Data, type Path, textAt } from '../yaml/data.js';
import { formatKey } from '../yaml/key-path.js';
import { type Chart, chartsIn } from './charts.js';
import { type Values, writeValue } from './destination.js';
import { globalTagIn, type ImageValue, imageValues } from './image-values.js';
import { layersOf, mergeLayers, strongestLayerWith } from './layers.js';

const ownsKey = ({ prefix }: Chart, key: Path): boolean => prefix.every((step, index) => step === key[index]);

function isSwitchedOff({ prefix, conditions }: Chart, merged: Data): boolean {
  const switches = conditions.map((key) => textAt(merged, ...prefix.slice(0, -1), ...key.split('.')));
  return switches.find((value) => value === 'true' || value === 'false') === 'false';
}

/** A block with `enabled: false` is probably not rendered, so an old tag in it is no second version of the image. */
function withoutDisabledDuplicates(found: ImageValue[], merged: Data): ImageValue[] {
  const isDisabled = ({ nameKey }: ImageValue): boolean =>
    nameKey.some((_, depth) => textAt(merged, ...nameKey.slice(0, depth), 'enabled') === 'false');
  const enabled = found.filter((value) => !isDisabled(value));
  const differ = (one: ImageValue, other: ImageValue): boolean =>
    one.version.tag !== other.version.tag &&
    one.names.some((name) => other.names.some((otherName) => sameRepository(name, otherName)));
  return found.filter((value) => !isDisabled(value) || !enabled.some((other) => differ(value, other)));
}

function placeOf(values: Values, merged: Data, charts: Chart[], value: ImageValue): Place {
  const { names, version, nameKey, tagKey } = value;
  const owner = charts.findLast((chart) => ownsKey(chart, nameKey));
  const defaultTag = [globalTagIn(merged), owner?.appVersion].find((tag) => tag !== undefined && isTag(tag));
  const implied = !isKnown(version) && !textAt(merged, ...tagKey);
  const layer = strongestLayerWith(values.layers, tagKey) ?? strongestLayerWith(values.layers, nameKey);
  const where = `${formatKey(tagKey)} in ${layer?.doc?.path ?? "the Application's spec"}`;
  return {
    names,
    version: implied ? { tag: defaultTag } : version,
    implied,
    where,
    repo: layer?.doc?.repo,
    async write(wanted) {
      const image = formatImage(wanted);
      const updates = value.updates(wanted, where, defaultTag);
      for (const [key, text] of updates) await writeValue(values, { image, nameKey, tagKey, key, value: text });
      const hidesAppVersion = implied && defaultTag && !globalTagIn(merged) && updates.some(([key]) => key === tagKey);
      if (hidesAppVersion) {
        values.scope.warnings.add(
          `${formatKey(tagKey)} is now set, which hides the chart's appVersion: later changes to that no longer move ${wanted.name}.`,
        );
      }
    },
  };
}

export async function helmPlaces(scope: Scope, source: RenderedSource): Promise<Place[]> {
  const charts = source.repo ? await chartsIn(source.repo, source.directory) : [];
  const values = { scope, source, ...(await layersOf(scope, source, charts)) };
  if (!source.repo || charts.some(({ isInGit }) => !isInGit)) {
    scope.unreadParts.add(
      'The defaults of a fetched or packed chart are not read, so its image needs `repository` beside `tag` in your values.',
    );
  }
  for (const { entry } of values.unreadFiles) scope.unreadParts.add(`The value file ${entry} cannot be read.`);

  const merged = mergeLayers(values.layers);
  const disabledCharts = charts.filter((chart) => isSwitchedOff(chart, merged));
  const found = imageValues(merged).filter(({ nameKey }) => !disabledCharts.some((chart) => ownsKey(chart, nameKey)));
  return withoutDisabledDuplicates(found, merged).map((value) => placeOf(values, merged, charts, value));
}
