export { hasCode } from '../net/errors.js';
