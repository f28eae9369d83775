import type { Registries } from '../../registry/registries.js';
import { createRollbackActivities } from '../choose-rollback.js';
import { createRegistryActivities } from '../look-up-images.js';
import {
  createReleaseAdmissionActivities,
  type ReleaseAdmissionActivities,
  type ReleaseAdmissionDependencies,
} from './admit.js';
import { createStageRollbackActivities, type StageRollbackActivities } from './choose-rollbacks.js';
import { createDigestActivities, type DigestActivities } from './digests.js';
import {
  createReleaseRecordActivities,
  type ReleaseRecordActivities,
  type ReleaseRecordDependencies,
} from './record.js';

type Dependencies = ReleaseAdmissionDependencies & ReleaseRecordDependencies & { registries: Registries };

export type ReleaseActivities = ReleaseAdmissionActivities &
  DigestActivities &
  ReleaseRecordActivities &
  StageRollbackActivities;

export function createReleaseActivities(dependencies: Dependencies): ReleaseActivities {
  return {
    ...createReleaseAdmissionActivities(dependencies),
    ...createDigestActivities({ ...dependencies, ...createRegistryActivities(dependencies) }),
    ...createReleaseRecordActivities(dependencies),
    ...createStageRollbackActivities({ ...dependencies, ...createRollbackActivities(dependencies) }),
  };
}
