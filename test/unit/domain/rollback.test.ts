import assert from 'node:assert/strict';
import { previousGoodImages, rollbackImages } from '../../../src/domain/rollout/rollback.js';

const DIGEST = `sha256:${'a'.repeat(64)}`;
let count = 0;
/** A rollout that committed `to` over `from`; each is a list of images with spaces between. */
const moved = (from, to, status = 'deployed', more = {}) => ({
  id: `r${++count}`,
  kind: 'deploy',
  status,
  commit: 'c',
  previousImages: from.split(' '),
  images: to.split(' '),
  ...more,
});
const unchanged = (image, status) => moved(image, image, status, { commit: undefined });
const watched = (image, status, code, newImages = [image]) =>
  moved('', image, status, { kind: 'watch', commit: undefined, previousImages: [], reason: { code }, newImages });
const foundInGit = (image, status) => ({ ...unchanged(image, status), newImages: [] });
/** As release 0.1.0 stored a watch, and as one is stored that could not see what ran. */
const blindWatch = (image, status, more = {}) => ({
  ...watched(image, status, 'crash-loop'),
  newImages: undefined,
  ...more,
});
const restored = (from, to) => moved(from, to, 'deployed', { kind: 'restore' });
const undoneTo = (image) => ({ rollback: { status: 'deployed', commit: 'c', images: [image] } });

describe('the images that roll a rollout back', () => {
  // Each history is oldest first, and ends in the rollout to undo.
  const cases = {
    'goes back to what git held': [[moved('web:1', 'web:2', 'running')], ['web:1']],
    'skips a version that failed': [[moved('web:1', 'web:2', 'failed'), moved('web:2', 'web:3', 'running')], ['web:1']],
    'skips one that was superseded unverified': [
      [moved('web:1', 'web:2', 'superseded'), moved('web:2', 'web:3', 'running')],
      ['web:1'],
    ],
    ...Object.fromEntries(
      ['cancelled', 'aborted'].map((status) => [
        `skips one that was ${status} after its push`,
        [[moved('web:1', 'web:2', status), moved('web:2', 'web:3', 'running')], ['web:1']],
      ]),
    ),
    'holds no deploy that found a running version in git against it': [
      [moved('web:1', 'web:2'), foundInGit('web:2', 'failed'), moved('web:2', 'web:3', 'running')],
      ['web:2'],
    ],
    'takes one that failed and passed when it was sent again': [
      [moved('web:1', 'web:2', 'failed'), foundInGit('web:2', 'deployed'), moved('web:2', 'web:3', 'running')],
      ['web:2'],
    ],
    'skips a version that was new to the ledger when a blind watch failed': [
      [moved('web:0', 'web:1'), blindWatch('web:2', 'failed'), moved('web:2', 'web:3', 'running')],
      ['web:1'],
    ],
    'holds no blind watch against the version that the ledger had in place': [
      [moved('web:1', 'web:2'), blindWatch('web:2', 'failed'), moved('web:2', 'web:3', 'running')],
      ['web:2'],
    ],
    'takes one that was superseded, but verified earlier': [
      [
        moved('web:1', 'web:2'),
        moved('web:2', 'web:3'),
        moved('web:3', 'web:2', 'superseded'),
        moved('web:2', 'web:4', 'running'),
      ],
      ['web:2'],
    ],
    'takes one that failed and later passed': [
      [moved('web:1', 'web:2', 'failed'), unchanged('web:2', 'deployed'), moved('web:2', 'web:3', 'running')],
      ['web:2'],
    ],
    'takes one that a person committed': [
      [moved('web:1', 'web:2'), moved('web:hotfix', 'web:3', 'running')],
      ['web:hotfix'],
    ],
    'undoes a bad version that was sent again': [
      [moved('web:1', 'web:2', 'failed'), unchanged('web:2', 'running')],
      ['web:1'],
    ],
    'leaves an image that it did not change': [[moved('web:1 jobs:1', 'web:2 jobs:1', 'running')], ['web:1']],
    'holds a watch that timed out against no version': [
      [watched('web:1', 'failed', 'timeout'), moved('web:1', 'web:2', 'running')],
      ['web:1'],
    ],
    'skips a version that a watch saw crash': [
      [watched('web:1', 'deployed'), watched('web:2', 'failed', 'crash-loop'), moved('web:2', 'web:3', 'running')],
      ['web:1'],
    ],
    'holds no watch against a version that ran before it': [
      [moved('web:1', 'web:2'), watched('web:2', 'failed', 'crash-loop', []), moved('web:2', 'web:3', 'running')],
      ['web:2'],
    ],
    'undoes pinning a tag to a digest': [[moved('web:1', `web:1@${DIGEST}`, 'running')], ['web:1']],
    'undoes dropping a digest': [[moved(`web:1@${DIGEST}`, 'web:1', 'running')], [`web:1@${DIGEST}`]],
    'finds nothing where nothing good is known': [[unchanged('web:2', 'running')], []],
  };
  for (const [name, [history, expected]] of Object.entries(cases)) {
    it(name, () => assert.deepEqual(rollbackImages(history.at(-1), history.toReversed()), expected));
  }
});

describe('the previous good images', () => {
  const cases = {
    'are those before the latest change': ['web:3', [moved('web:1', 'web:2'), moved('web:2', 'web:3')], ['web:2']],
    'go further back with each rollback': [
      'web:2',
      [moved('web:1', 'web:2'), moved('web:2', 'web:3'), restored('web:3', 'web:2')],
      ['web:1'],
    ],
    'are never those just rolled back': ['web:1', [moved('web:1', 'web:2'), restored('web:2', 'web:1')], []],
    'pass over a rollout that undid itself': [
      'web:2',
      [moved('web:1', 'web:2'), moved('web:2', 'web:3', 'failed', undoneTo('web:2'))],
      ['web:1'],
    ],
    'are never those that a repeated deploy rolled back': [
      'web:2',
      [moved('web:1', 'web:2'), moved('web:2', 'web:3'), { ...foundInGit('web:3', 'failed'), ...undoneTo('web:2') }],
      ['web:1'],
    ],
    'undo a failure that is still in git': [
      'web:3',
      [moved('web:1', 'web:2'), moved('web:2', 'web:3', 'failed')],
      ['web:2'],
    ],
    "undo a person's edit first": ['web:9', [moved('web:1', 'web:2')], ['web:2']],
    'concern only the images of the latest change': [
      'web:2 jobs:2',
      [moved('web:1', 'web:2'), moved('jobs:1', 'jobs:2')],
      ['jobs:1'],
    ],
    'are not confused by a repeated deploy': [
      'web:2 jobs:1',
      [moved('web:1 jobs:1', 'web:2 jobs:1'), unchanged('web:2 jobs:1', 'deployed')],
      ['web:1'],
    ],
    'ignore a watch without a credential': [
      'web:2 cache:7',
      [moved('web:1', 'web:2'), watched('cache:7', 'deployed', undefined, [])],
      ['web:1'],
    ],
    'ignore an argo-watcher task that release 0.1.0 stored without a subject': [
      'web:2 cache:7',
      [moved('web:1', 'web:2'), blindWatch('cache:7', 'deployed', { project: 'shop' })],
      ['web:1'],
    ],
    'ignore a deploy that changed nothing': [
      'web:2 cache:7',
      [moved('web:1', 'web:2'), foundInGit('cache:7', 'deployed')],
      ['web:1'],
    ],
    'rest on the watches that release 0.1.0 stored': [
      'web:4',
      [moved('web:1', 'web:2'), blindWatch('web:3', 'deployed'), blindWatch('web:4', 'deployed')],
      ['web:3'],
    ],
    'undo what a watch saw arrive': ['web:3', [moved('web:1', 'web:2'), watched('web:3', 'deployed')], ['web:2']],
    'are none without a history': ['web:1', [], []],
  };
  for (const [name, [current, history, expected]] of Object.entries(cases)) {
    it(name, () => assert.deepEqual(previousGoodImages(current.split(' '), history.toReversed()), expected));
  }

  it('are none if a block would leave one image of the change in place', () => {
    const history = [moved('web:1 jobs:1', 'web:2 jobs:2')];
    assert.deepEqual(previousGoodImages(['web:2', 'jobs:2'], history, undefined, [{ image: 'jobs:1' }]), []);
  });
});
