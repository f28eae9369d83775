import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { ListedLookups } from '../../../src/observer/listed-lookups.js';

const lookupsIn = (repoURL: string, count: number): any[] =>
  Array.from({ length: count }, () => ({ query: { gitSources: [{ repoURL }] } }));

const settle = () => new Promise(setImmediate);

/** The repository `silent` never answers, and `down` fails. */
function start() {
  const asked: string[] = [];
  const lookups = new ListedLookups<any>({
    isWanted: ({ isOutdated }) => !isOutdated,
    async lookUp(lookup) {
      const [{ repoURL }] = lookup.query.gitSources;
      asked.push(repoURL);
      if (repoURL === 'silent') await new Promise(() => {});
      if (repoURL === 'down') throw new Error('git is away');
      lookup.version = { revisions: [] };
    },
    log: { warn() {} } as any,
  });
  return { lookups, asked };
}

describe('the look-ups for a list', () => {
  beforeEach(() => mock.timers.enable({ apis: ['setTimeout', 'Date'] }));
  afterEach(() => mock.timers.reset());

  it('are made once, however many lists ask, and not for a revision that an app has left', async () => {
    const { lookups, asked } = start();
    const all = [...lookupsIn('a', 70), ...lookupsIn('b', 2)];
    all[69].isOutdated = true;
    await Promise.all([lookups.request(all, 2000), lookups.request(all, 2000)]);
    assert.equal(asked.length, 71);
    assert.deepEqual(
      all.filter(({ version }) => !version),
      [all[69]],
    );
  });

  it('keep one list waiting for a silent git, and not the next, nor other repositories', async () => {
    const { lookups } = start();
    const all = [...lookupsIn('silent', 1), ...lookupsIn('a', 1)];
    const first = lookups.request(all, 2000);
    await settle();
    assert.ok(all[1].version);
    mock.timers.tick(2000);
    await first;
    await lookups.request(all, 2000);
  });

  it('keep no list waiting if they are many', async () => {
    const { lookups, asked } = start();
    await lookups.request(lookupsIn('silent', 1000), 2000);
    await settle();
    assert.deepEqual(asked, ['silent']);
  });

  it('end for a whole repository at an outage, until a list asks again much later', async () => {
    const { lookups, asked } = start();
    const all = lookupsIn('down', 100);
    await lookups.request(all, 2000);
    await lookups.request(all, 2000);
    assert.equal(asked.length, 1);
    mock.timers.tick(30_000);
    await lookups.request(all, 2000);
    assert.equal(asked.length, 2);
  });
});
