export type { FollowOptions, Slipway, StartRequest } from './client/types.js';
