// Where an Application's images are set, and which bytes change. docs/write-back.md describes the rules.
export { unifiedDiff } from './diff.js';
export { type ImagePlan, planImages } from './plan.js';
export { type AppContext, imagesSetBy } from './find-places.js';
export { allWriteTargets, writeTargets } from './targets.js';
export { generatedTargets, locateGenerated } from './generated.js';
export { type ChangedResources, changedResources } from './render/compare.js';
export { splitDocuments } from './render/job.js';
export { type PreparedSource, prepareSources, type Rendering } from './render/sources.js';
export { imagesRenderedOrSetBy, planCheckedImages } from './check/plan.js';
export type { CheckedPlan } from './check/report.js';
export { editedSources } from './source.js';
