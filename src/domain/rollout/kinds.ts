// What each kind of rollout does. The worker asks this table, and does not compare kinds.
// A client compares them or asks `isKnownKind` first, since a newer worker may send a kind that its table lacks.
import { KINDS, type RolloutKind } from './result.js';

export interface KindTraits {
  /** What it is a rollout of. */
  content: 'images' | 'manifests' | 'commit';
  /** Where its commit goes. Only a rollout that writes to the `app-branch` may start a sync or be rolled back. */
  writes: 'app-branch' | 'own-branch' | 'nothing';
  /** It supersedes older rollouts of the same images, and is superseded by newer ones. */
  supersedes: boolean;
  /** It goes back to an earlier version. */
  isRollback: boolean;
  /** It ends after its admission, and notifies nobody. */
  isDryRun: boolean;
}

// prettier-ignore
export const KIND_TRAITS: Record<RolloutKind, KindTraits> = {
  deploy:    { content: 'images',    writes: 'app-branch', supersedes: true,  isRollback: false, isDryRun: false },
  restore:   { content: 'images',    writes: 'app-branch', supersedes: true,  isRollback: true,  isDryRun: false },
  branch:    { content: 'images',    writes: 'own-branch', supersedes: false, isRollback: false, isDryRun: false },
  watch:     { content: 'images',    writes: 'nothing',    supersedes: false, isRollback: false, isDryRun: false },
  plan:      { content: 'images',    writes: 'nothing',    supersedes: false, isRollback: false, isDryRun: true  },
  synthesis: { content: 'manifests', writes: 'app-branch', supersedes: false, isRollback: false, isDryRun: false },
  verify:    { content: 'commit',    writes: 'nothing',    supersedes: false, isRollback: false, isDryRun: false },
};

export const isKnownKind = (kind: string): boolean => Object.hasOwn(KIND_TRAITS, kind);

export function kindsWhere(matches: (traits: KindTraits) => boolean): RolloutKind[] {
  return KINDS.filter((kind) => matches(KIND_TRAITS[kind]));
}

export const NON_DRY_RUN_KINDS = kindsWhere(({ isDryRun }) => !isDryRun);
/** Those that change the images on the branch that the app follows. */
export const IMAGE_WRITING_KINDS = kindsWhere(({ content, writes }) => content === 'images' && writes === 'app-branch');
