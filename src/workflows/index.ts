export { notify } from './notify.js';
export { publisher } from './publisher.js';
export { record } from './record.js';
export { request } from './system/request.js';
export { rollout } from './rollout.js';
export { scheduler } from './scheduler.js';
export { synthesis } from './synthesis.js';
