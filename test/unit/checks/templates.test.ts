import assert from 'node:assert/strict';
import fc from 'fast-check';
import { instantSelectorsOf, longestWindowOf } from '../../../src/checks/promql.js';
import { fillQuery } from '../../../src/checks/query-template.js';
import { fillUrl } from '../../../src/checks/url-template.js';

describe('a name in a query', () => {
  const rows: [string, string, string | RegExp][] = [
    ['x{a="${app}"}', 'shop.eu', 'x{a="shop.eu"}'],
    ['x{a="${app}"}', '"} or y{b="', 'x{a="\\x22} or y{b=\\x22"}'],
    ["x{a='${app}'}", "it's\\", "x{a='it\\x27s\\x5c'}"],
    ['x{a =~ "${app}-.*"}', 'shop.eu', 'x{a =~ "shop\\x5c.eu-.*"}'],
    ['x{a!~`${app}`, b="${app}"}', 'a.b', 'x{a!~`a\\.b`, b="a.b"}'],
    [
      'label_replace(f(x, 1), "a", "${1}${app}", "b", "(${app})")',
      'a.b',
      'label_replace(f(x, 1), "a", "${1}a.b", "b", "(a\\x5c.b)")',
    ],
    ['x # it\'s ${app}\n{a="#${app}"}', 'a', 'x # it\'s ${app}\n{a="#a"}'],
    ['x{a="${app}"}', '${app}$&', 'x{a="${app}$&"}'],
    ['${app}_errors_total', 'shop', 'shop_errors_total'],
    ['${app}_errors_total', 'check-out', /outside quotes, where "check-out" cannot stand/],
    ['x{a=`${app}`}', 'a`b', /raw string/],
    ['x{a="${namespace}"}', 'a', /uses \$\{namespace\}, but .*set spec\.destination\.namespace/],
  ];
  for (const [template, app, expected] of rows) {
    it(`${JSON.stringify(app)} in ${JSON.stringify(template)}`, () => {
      if (typeof expected === 'string') assert.equal(fillQuery(template, { app }), expected);
      else assert.throws(() => fillQuery(template, { app }), expected);
    });
  }
});

describe('a name in a URL', () => {
  const rows: [string, string, string | RegExp][] = [
    [
      'https://${app}.example.com:8443/${app}?a=${app}',
      'shop-eu',
      'https://shop-eu.example.com:8443/shop-eu?a=shop-eu',
    ],
    [
      'https://example.com/${app}/z?a=${app}&b=1',
      '../a?b#c&d',
      'https://example.com/..%2Fa%3Fb%23c%26d/z?a=..%2Fa%3Fb%23c%26d&b=1',
    ],
    ['https://example.com/a/${app}/z', '..', /cannot stand/],
    ['https://${app}.example.com/', 'shop.eu', /URL's host, where "shop.eu" cannot stand/],
    ['https://${app}.example.com/', 'other.test/', /cannot stand/],
    ['https://example.com${app}/', '@other.test', /cannot stand/],
    ['http://${app}/healthz', '3221225985', /no host's name/],
    ['http://192.0.2.1/${app}', 'shop', 'http://192.0.2.1/shop'],
  ];
  for (const [template, app, expected] of rows) {
    it(`${app} in ${template}`, () => {
      if (typeof expected === 'string') assert.equal(fillUrl(template, { app }).href, expected);
      else assert.throws(() => fillUrl(template, { app }), expected);
    });
  }

  it('is read back as it was, or refused', () => {
    const holds = (app: string): void => {
      fc.pre(!['.', '..'].includes(app));
      const { host, pathname, searchParams } = fillUrl('https://example.com/a/${app}/z?name=${app}', { app });
      assert.deepEqual(
        [host, pathname.split('/').map(decodeURIComponent), [...searchParams]],
        ['example.com', ['', 'a', app, 'z'], [['name', app]]],
      );
    };
    fc.assert(fc.property(fc.string({ minLength: 1 }), holds), { seed: 20260303, numRuns: 300 });
  });
});

describe("a query's selectors and window", () => {
  const rows: [string, string[], number][] = [
    ['up', ['up'], 0],
    ['job:errors:ratio{app="a}", b=~"[5m]"} > 1e3', ['job:errors:ratio{app="a}",b=~"[5m]"}'], 0],
    ['sum by (pod, le) (a{x="1"}) / on (pod) group_left (team) SUM(b) without (c) or vector(0)', ['a{x="1"}', 'b'], 0],
    ['a * on (pod) group_left b > bool Inf', ['a', 'b'], 0],
    ['rate(a{x="1"}[5m]) / max_over_time(rate(b [30s])[10m:1m])', [], 600],
    ['a - a offset 1h - b{x="1"} @ 100 # c', ['a'], 0],
    ['{__name__="a"} or {__name__=~"b|c"} or {job="d"}', ['{__name__="a"}'], 0],
  ];
  for (const [query, selectors, seconds] of rows)
    it(query, () => assert.deepEqual([instantSelectorsOf(query), longestWindowOf(query) / 1000], [selectors, seconds]));
});
