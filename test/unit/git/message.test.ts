import assert from 'node:assert/strict';
import fc from 'fast-check';
import { formatIdentity, parseTrailers, withTrailers } from '../../../src/git/message.js';
import type { CommitTrailers } from '../../../src/git/types.js';

const trailers: CommitTrailers = {
  rollout: 'r1',
  startedAt: '2026-03-02T09:00:00.000Z',
  step: 'change',
  app: 'argocd/shop',
  images: ['shop:v2', 'proxy:v3'],
};
const TRAILERS = `Slipway-Rollout: r1
Slipway-Started: 2026-03-02T09:00:00.000Z
Slipway-Step: change
Slipway-App: argocd/shop
Slipway-Image: shop:v2
Slipway-Image: proxy:v3
`;

describe('commit messages', () => {
  it('end in the trailers', () => assert.equal(withTrailers('Deploy\n', trailers), `Deploy\n\n${TRAILERS}`));

  const cases: [string, string, CommitTrailers | undefined][] = [
    ['with a trailer added', `Deploy\n\n${TRAILERS}Signed-off-by: Someone\n`, trailers],
    ['with CRLF', `Deploy\n\n${TRAILERS}`.replaceAll('\n', '\r\n'), trailers],
    ['quoted in the body', `Revert\n\n${TRAILERS}\nIt broke.`, undefined],
    ['as a subject', TRAILERS, undefined],
    ['of two rollouts', `Squash\n\n${TRAILERS}${TRAILERS}`, undefined],
    ['with a part missing', 'Deploy\n\nSlipway-Rollout: r1', undefined],
  ];
  for (const [name, message, expected] of cases)
    it(`trailers ${name} are ${expected ? 'read' : 'ignored'}`, () =>
      assert.deepEqual(parseTrailers(message), expected));

  it('no text forges or spoils a trailer', () => {
    const piece = fc.oneof(fc.string({ unit: 'grapheme' }), fc.constantFrom('\n', '\n\n', '\r', '\0', '%0A', TRAILERS));
    const text = fc.array(piece).map((pieces) => pieces.join(''));
    fc.assert(
      fc.property(text, text, fc.array(text), (message, rollout, images) => {
        const given = { ...trailers, rollout: `r${rollout}`, images: images.map((image) => `i${image}`) };
        const written = withTrailers(message, given);
        assert.deepEqual(parseTrailers(written), given);
        assert.equal(written.match(/^Slipway-Rollout:|\0/gm)?.length, 1);
      }),
      { seed: 1 },
    );
  });

  it("an author's name stays a name", () => {
    const names = ['Zoë', 'Zoë <zoe@example.com>', 'a>\ncommitter b', '<zoe@example.com>', ''];
    assert.deepEqual(
      names.map((name) => formatIdentity(name, 'bot@x')),
      ['Zoë', 'Zoë', 'a committer b', 'zoe@example.com', 'slipway'].map((name) => `${name} <bot@x>`),
    );
  });
});
