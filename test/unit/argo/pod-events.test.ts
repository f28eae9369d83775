import assert from 'node:assert/strict';
import { toPodEvents } from '../../../src/argo/pod-events.js';

describe('toPodEvents', () => {
  it('gives each event the time when it was last seen, oldest first', () => {
    const events = toPodEvents([
      {
        reason: 'series',
        eventTime: '2026-01-01T00:00:00Z',
        series: { lastObservedTime: '2026-01-01T00:00:09.500000Z' },
      },
      { reason: 'counted', lastTimestamp: new Date('2026-01-01T00:00:09Z'), eventTime: null, series: null },
      { reason: 'single', lastTimestamp: null, eventTime: '2026-01-01T00:00:01.250000Z' },
      { reason: 'undated' },
    ]);
    assert.deepEqual(
      events.map(({ reason, lastSeenAt }) => [reason, lastSeenAt]),
      [
        ['undated', undefined],
        ['single', '2026-01-01T00:00:01.250Z'],
        ['counted', '2026-01-01T00:00:09.000Z'],
        ['series', '2026-01-01T00:00:09.500Z'],
      ],
    );
  });

  it('names the container', () => {
    const event = { reason: 'Killing', message: 'm', involvedObject: { fieldPath: 'spec.containers{app}' } };
    assert.deepEqual(toPodEvents([event]), [{ reason: 'Killing', message: 'm', container: 'app' }]);
  });
});
