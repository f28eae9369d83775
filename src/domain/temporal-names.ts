export const TASK_QUEUE = 'slipway';

/** The memo field that holds a rollout's result so far, so that reading it needs no worker. */
export const RESULT_MEMO = 'result';

export const SEARCH_ATTRIBUTES = {
  SlipwayApp: 'KEYWORD',
  SlipwayStatus: 'KEYWORD',
  SlipwayPhase: 'KEYWORD',
  SlipwayImages: 'KEYWORD_LIST',
} as const;
