import assert from 'node:assert/strict';
import { Progress } from '../../../src/cli/progress.js';
import { describeResult } from '../../../src/cli/report.js';
import { printable, table } from '../../../src/cli/terminal.js';

describe('what the CLI prints', () => {
  it('reports a failure with its evidence and its rollback', () => {
    const report = describeResult({
      id: 'job-1',
      app: 'argocd/web',
      status: 'failed',
      phase: 'done',
      images: ['web:2'],
      previousImages: ['web:1'],
      commit: 'abc',
      warnings: ['jobs was already unhealthy'],
      startedAt: '2026-01-01T00:00:00Z',
      finishedAt: '2026-01-01T00:01:05Z',
      rollback: { status: 'failed', images: ['web:1'], reason: { code: 'timeout', message: '0 of 2 new pods ready' } },
      reason: {
        code: 'crash-loop',
        message: 'app keeps crashing.',
        evidence: [{ pod: 'web-1', container: 'app', restarts: 3, exitCode: 1, logs: ['no database'] }],
      },
    });
    assert.equal(
      report,
      `failed (crash-loop): argocd/web after 1m5s
  app keeps crashing.
  evidence  pod web-1, container app, 3 restarts, exit code 1
            | no database
  images    web:2
  before    web:1
  commit    abc
  rollback  NOT restored (timeout) web:1
            0 of 2 new pods ready
  warning   jobs was already unhealthy
  id        job-1`,
    );
  });

  it('lets no escape sequence through', () => {
    assert.equal(printable('\x1b[2Jok\r\n\x9b'), '\uFFFD[2Jok\n\uFFFD');
    assert.equal(table(['A', 'B'], [['x\ny', '']], ''), 'A    B\nx y  -');
  });

  function shown(stream) {
    let text = '';
    const progress = new Progress({ ...stream, write: (chunk) => (text += chunk) });
    for (const waitingFor of ['0 of 2 new pods ready', '0 of 2 new pods ready', '1 of 2 new pods ready'])
      progress.show({ phase: 'verifying', waitingFor });
    progress.end();
    return text.replace(/\[ +\d+s\] /g, '');
  }

  it('writes one line per change to a log', () => {
    assert.equal(
      shown({}),
      'verifying: waiting for 0 of 2 new pods ready\nverifying: waiting for 1 of 2 new pods ready\n',
    );
  });

  it('keeps one live line on a terminal, cut to its width', () => {
    const term = process.env.TERM;
    process.env.TERM = 'xterm';
    const text = shown({ isTTY: true, columns: 38 });
    process.env.TERM = term ?? '';
    assert.deepEqual(text.split('\r\x1b[2K'), [
      '',
      'verifying: waiting for 0 of 2',
      'verifying: waiting for 1 of 2',
      '',
    ]);
  });
});
