export { OVERLOOKED_AFTER } from './plan/refresh.js';
