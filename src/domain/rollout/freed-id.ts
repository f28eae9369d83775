/** A rollout or release that ended as `no-worker` has done nothing, so a later start may take its id. */
export const hasFreedId = ({ reason }: { reason?: { code: string } | null }): boolean => reason?.code === 'no-worker';
