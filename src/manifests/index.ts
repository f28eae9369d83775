// Where an Application's images are set, and which bytes change. docs/write-back.md describes the rules.
export type { AppContext } from './find-places.js';
export { allWriteTargets, writeTargets } from './targets.js';
export { generatedTargets } from './generated.js';
export type { ChangedResources } from './render/compare.js';
export { splitDocuments } from './render/job.js';
export type { PreparedSource, Rendering } from './render/sources.js';
export {
  changedResources,
  diffOf,
  imagesRenderedOrSetBy,
  imagesSetBy,
  locateGenerated,
  planCheckedImages,
  prepareSources,
} from './off-thread.js';
export type { CheckedPlan } from './check/report.js';
export { editedSources } from './source.js';
