import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { until } from '../../../dev/rig/wait.js';
import { Followers } from '../../../src/argo/followers.js';
import type { AppSnapshot } from '../../../src/domain/judge/observation.js';
import { recordingLog } from '../../support/samples.js';

const SEEN: AppSnapshot = { kind: 'seen', view: { app: { metadata: { name: 'a', namespace: 'argocd' }, spec: {} } } };

function scene(cached: AppSnapshot, exists = async () => false) {
  const source = { cached, reads: 0, cachedSnapshot: () => (source.reads++, source.cached), exists };
  const followers = new Followers(source, recordingLog());
  const heard: string[] = [];
  const follow = () => followers.follow('a', ({ kind }) => heard.push(kind));
  return { source, followers, heard, follow };
}

describe('Followers', () => {
  it('serves a burst of changes and all followers with one snapshot, though one of them throws', async () => {
    const { source, followers, heard, follow } = scene(SEEN);
    followers.follow('a', () => assert.fail('a faulty listener'));
    follow();
    follow()();
    for (const app of ['a', 'b', 'a']) followers.appChanged(app);
    await nextTurn();
    assert.deepEqual([heard, source.reads], [['seen'], 1]);
  });

  it('hides unavailability from a new follower only while the app is loading', async () => {
    const unavailable: AppSnapshot = { kind: 'unavailable', why: 'loading' };
    const { source, followers, heard, follow } = scene(unavailable);
    follow();
    for (const next of [unavailable, SEEN, unavailable]) {
      source.cached = next;
      followers.invalidate();
      await nextTurn();
    }
    assert.deepEqual(heard, ['seen', 'unavailable']);
  });

  it('says gone only once the server confirms it', async () => {
    const answers = [async () => false, async () => true, () => Promise.reject(new Error('down'))];
    const scenes = answers.map((exists) => scene({ kind: 'gone' }, exists));
    const stops = scenes.map(({ follow }) => follow());
    await until('a snapshot each', () => scenes.every(({ heard }) => heard.length));
    for (const stop of stops) stop();
    assert.deepEqual(
      scenes.map(({ heard }) => heard.at(-1)),
      ['gone', 'unavailable', 'unavailable'],
    );
  });
});
