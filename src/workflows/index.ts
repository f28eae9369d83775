export { notify } from './system/notify.js';
export { publisher } from './system/publisher.js';
export { record } from './system/record.js';
export { request } from './system/request.js';
export { rollout } from './rollout/rollout.js';
export { scheduler } from './synthesis/scheduler.js';
export { synthesis } from './synthesis/synthesis.js';
