export { notify } from './system/notify.js';
export { publisher } from './system/publisher.js';
export { record } from './system/record.js';
export { release } from './release/release.js';
export { request } from './system/request.js';
export * from './rollout/rollout.js';
export { scheduler } from './synthesis/scheduler.js';
export { synthesis } from './synthesis/synthesis.js';
export { turn } from './release/turn.js';
