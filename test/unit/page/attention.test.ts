import assert from 'node:assert/strict';
import { DAY } from '../../../src/domain/common/duration.js';
import { attentionOf } from '../../../src/http/page/attention.js';
import { sampleResult, START } from '../../support/samples.js';

const NOTHING = { services: [], running: [], failures: [], failedReleases: [], apps: new Map(), halted: [], locks: [] };
const [BAD, GOOD] = ['acme/checkout:2', 'acme/checkout:1'];
const WATCH = { kind: 'watch', commit: undefined, timeline: [{ phase: 'verifying' }] };

describe('a failed rollout, among what needs a person', () => {
  const rolledBack = (status) => ({ rollback: { status, commit: 'def', images: [GOOD] } });
  // What the list says of it at once, and after a week.
  const cases = [
    ['that is still in git', {}, {}, ['stands', 'stands']],
    ['that was rolled back', rolledBack('deployed'), { images: [GOOD] }, ['recent', undefined]],
    ['that a person reverted in git', {}, { images: [GOOD] }, ['recent', undefined]],
    ['whose rollback was refused', { rollback: { status: 'refused' } }, {}, ['stands', 'stands']],
    ['whose rollback failed too', rolledBack('failed'), { images: [GOOD], health: 'Degraded' }, ['stands', 'stands']],
    ['whose app came back after a failed rollback', rolledBack('failed'), { images: [GOOD] }, ['recent', undefined]],
    ['that was aborted before git', { status: 'aborted', commit: undefined }, {}, ['recent', undefined]],
    ['of an app that Argo CD does not list', {}, undefined, ['stands', undefined]],
    ['that watched for an image which the app lacks', WATCH, { images: ['acme/cart:1'] }, ['recent', undefined]],
    ['that watched the version which the app has', WATCH, {}, ['stands', 'stands']],
    ['that anyone could have started', { kind: 'watch', project: 'p', commit: undefined }, {}, [undefined, undefined]],
  ];
  for (const [what, fields, row, expected] of cases) {
    it(`${what} is ${expected[0] ?? 'left out'}, and later ${expected[1] ?? 'left out'}`, () => {
      const failure = sampleResult({ status: 'failed', images: [BAD], commit: 'abc', ...fields });
      const apps = new Map(row && [[failure.app, { images: [BAD], health: 'Healthy', ...row }]]);
      const listed = [START, START + 7 * DAY].map((now) => {
        const [item] = attentionOf({ ...NOTHING, failures: [failure], apps }, now).flat();
        return item && (item.stands ? 'stands' : 'recent');
      });
      assert.deepEqual(listed, expected);
    });
  }

  it('is told once where its release stopped, until a newer release enters that stage', () => {
    const release = { id: 'r', startedAt: new Date(START).toISOString() };
    const failures = [sampleResult({ status: 'failed', release: { id: 'r' }, ...rolledBack('deployed') })];
    const kindsWith = (latest) =>
      attentionOf(
        { ...NOTHING, failures, failedReleases: [release], services: [{ stages: [{ latest, waiting: [] }] }] },
        START,
      )
        .flat()
        .map(({ kind }) => kind);
    assert.deepEqual([kindsWith({ id: 'r' }), kindsWith({ id: 'newer' })], [['failed-release'], ['failed-rollout']]);
  });
});
