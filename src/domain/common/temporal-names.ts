export const TASK_QUEUE = 'slipway';

/** The memo field that holds a rollout's result so far, so that reading it needs no worker. */
export const RESULT_MEMO = 'result';

export const SEARCH_ATTRIBUTES = {
  SlipwayApp: 'KEYWORD',
  SlipwayStatus: 'KEYWORD',
  SlipwayPhase: 'KEYWORD',
  SlipwayImages: 'KEYWORD_LIST',
} as const;

/** How a newer rollout tells an older one to stand down. It answers once that one can no longer push. */
export const SUPERSEDE_UPDATE = 'supersede';

export const SCHEDULER_ID = 'slipway-scheduler';
export const WAKE_SIGNAL = 'wake';

/** Does what a release's `approve` and `reject` signals do, and answers whether it counted. */
export const DECIDE_UPDATE = 'decide';
