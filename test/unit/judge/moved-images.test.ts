// A write whose one value also sets an image that nobody asked for.
import {
  applied,
  crashing,
  LATER,
  oldView,
  OURS,
  pod,
  READY,
  STARTING,
  sync,
  V1,
  V2,
  view,
  workload,
} from './builders.js';
import { type Story, table } from './play.js';

const JOBS = 'ghcr.io/acme/jobs';
const jobs = (tag: string, status: object) =>
  workload(`${JOBS}:${tag}`, [pod(`jobs-${tag}`, { [`${JOBS}:${tag}`]: status })], {
    name: 'jobs',
    generation: tag === 'v1' ? 1 : 2,
  });

/** Argo CD still calls the app Healthy, so only the pods tell. */
const moved = (status: object, { tag = 'v2', revision = OURS } = {}) =>
  view({
    workloads: [workload(V2), jobs(tag, status)],
    revision,
    operation: sync(revision, 'Succeeded', [applied([V2]), applied([`${JOBS}:${tag}`], { name: 'jobs' })]),
  });

const story = (inGit: string[] = [], was: object = READY): Omit<Story, 'sees'> => ({
  before: oldView({ workloads: [workload(V1), jobs('v1', was)] }),
  versions: { [OURS]: [V2, ...inGit], [LATER]: [V2, ...inGit] },
});

describe('judge: an image that moved with the write', () => {
  table({
    'fails on its crash loop': { ...story(), sees: moved(crashing(3)), ends: 'crash-loop', says: /jobs:v2/ },
    'whatever its tag': { ...story(), sees: moved(crashing(3), { tag: 'build-7' }), ends: 'crash-loop' },
    'in the sync of a later commit': { ...story(), sees: moved(crashing(3), { revision: LATER }), ends: 'crash-loop' },
    'where git names its repository without a tag': { ...story([JOBS]), sees: moved(crashing(3)), ends: 'crash-loop' },
    'or sets another version of it for something else': {
      ...story([`${JOBS}:v1`]),
      sees: moved(crashing(3)),
      ends: 'crash-loop',
    },
    'and although its older version crashed too': {
      ...story([], crashing(9)),
      sees: moved(crashing(3)),
      ends: 'crash-loop',
    },
    'but not if git sets that version by itself': {
      ...story([`${JOBS}:v2`]),
      sees: moved(crashing(3), { tag: 'v2-slim' }),
      ends: 'timeout',
    },
    'waits until it is ready': {
      ...story(),
      sees: [
        [0, moved(STARTING)],
        [40, moved(READY)],
      ],
      ends: 'deployed',
      at: 40,
    },
    'does not pass if it never is': { ...story(), sees: moved(STARTING), ends: 'timeout', says: /Deployment\/jobs/ },
    'although it was not ready before': {
      ...story([], STARTING),
      sees: moved(STARTING),
      ends: 'timeout',
      says: /Deployment\/jobs/,
    },
    'nor in the sync of a later commit, whatever its tag': {
      ...story(),
      sees: moved(STARTING, { tag: 'build-7', revision: LATER }),
      ends: 'timeout',
    },
  });
});
