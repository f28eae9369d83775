// Where an Application's images are set, and which bytes change. docs/write-back.md describes the rules.
export { unifiedDiff } from './diff.js';
export { type ImagePlan, planImages } from './plan.js';
export { type AppContext, imagesSetBy } from './find-places.js';
export { allWriteTargets, writeTargets } from './targets.js';
export { generatedTargets, locateGenerated } from './generated.js';
