import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { until } from '../../../dev/rig/wait.js';
import { Followers } from '../../../src/argo/followers.js';
import type { AppSnapshot } from '../../../src/argo/types.js';
import { recordingLog } from '../../support/samples.js';

const SEEN: AppSnapshot = { kind: 'seen', view: { app: { metadata: { name: 'a', namespace: 'argocd' }, spec: {} } } };

function scene(cached: AppSnapshot, exists = async () => false) {
  const source = { cached, looks: 0, look: () => (source.looks++, source.cached), exists };
  const followers = new Followers(source, recordingLog());
  const heard: string[] = [];
  const follow = () => followers.follow('a', ({ kind }) => heard.push(kind));
  return { source, followers, heard, follow };
}

describe('Followers', () => {
  it('serves a burst of changes and all followers with one look, though one of them throws', async () => {
    const { source, followers, heard, follow } = scene(SEEN);
    followers.follow('a', () => assert.fail('a faulty listener'));
    follow();
    follow()();
    for (const app of ['a', 'b', 'a']) followers.changed(app);
    await nextTurn();
    assert.deepEqual([heard, source.looks], [['seen'], 1]);
  });

  it('spares a new follower the blindness of loading, but no later one', async () => {
    const blind: AppSnapshot = { kind: 'unavailable', why: 'loading' };
    const { source, followers, heard, follow } = scene(blind);
    follow();
    for (const next of [blind, SEEN, blind]) {
      source.cached = next;
      followers.sightChanged();
      await nextTurn();
    }
    assert.deepEqual(heard, ['seen', 'unavailable']);
  });

  it('says gone only on the word of the server', async () => {
    const answers = [async () => false, async () => true, () => Promise.reject(new Error('down'))];
    const scenes = answers.map((exists) => scene({ kind: 'gone' }, exists));
    const stops = scenes.map(({ follow }) => follow());
    await until('a sighting each', () => scenes.every(({ heard }) => heard.length));
    for (const stop of stops) stop();
    assert.deepEqual(
      scenes.map(({ heard }) => heard.at(-1)),
      ['gone', 'unavailable', 'unavailable'],
    );
  });
});
