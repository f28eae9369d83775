import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Document, parse, visit } from 'yaml';
import { removeKey, setValue } from '../../../src/manifests/yaml/edit.js';
import { parseYaml } from '../../../src/manifests/yaml/file.js';
import { API, chart, plan } from './fixture.js';

const RUNS = { seed: 1, numRuns: 100 };
const MARK = 'zz.old';

const tags = fc.oneof(
  fc.stringMatching(/^\w[\w.-]{0,30}$/),
  fc.stringMatching(/^\d[\d._exXob-]{0,6}$/),
  fc.constantFrom(...'1.10 1e3 0x1f 012 0o7 1_000 on no y N true Null NULL 2024-01-01 2024-1-1 1. 0 e5'.split(' ')),
);
const words = fc.stringMatching(/^[a-h]{1,3}$/);
const leaves = fc.oneof(
  words,
  fc.integer(),
  fc.constantFrom(null, true, '', 'tag: x', 'größer # no', 'one\ntwo\n', 'kept\n\n'),
);
const maps = (values: fc.Arbitrary<unknown>) =>
  fc.dictionary(words, values, { maxKeys: 3, noNullPrototype: true }) as fc.Arbitrary<object>;
const surroundings = maps(fc.oneof(leaves, maps(leaves), fc.array(fc.oneof(leaves, maps(leaves)), { maxLength: 2 })));
const manners = fc.record({
  indent: fc.integer({ min: 2, max: 5 }),
  indentSeq: fc.boolean(),
  flow: fc.boolean(),
  comments: fc.boolean(),
  newline: fc.constantFrom('\n', '\r\n'),
  directives: fc.boolean(),
  lastNewline: fc.boolean(),
  type: fc.constantFrom('PLAIN', 'QUOTE_SINGLE', 'QUOTE_DOUBLE', 'BLOCK_LITERAL', 'BLOCK_FOLDED'),
});
type Manner = typeof manners extends fc.Arbitrary<infer T> ? T : never;

function write(value: object, { flow, comments, newline, lastNewline, type, ...options }: Manner): string {
  const document = new Document(value, { version: '1.1', aliasDuplicateObjects: false });
  visit(document, {
    Map: (_, map, path) => void (map.flow = flow && path.length > 1),
    Scalar(key, scalar) {
      if (scalar.value === MARK) scalar.type = type;
      if (comments && key === 'value') scalar.comment = ' tag: v0';
    },
  });
  const text = document.toString(options).replace('%YAML 1.1\n', '');
  return (lastNewline ? text : text.replace(/\n$/, '')).replaceAll('\n', newline);
}

const read = (text: string, version: '1.1' | '1.2' = '1.1') => parse(text, { version });

/** Whether `longer` is `shorter` with one run of characters put in. */
function isInsertion(shorter: string, longer: string): boolean {
  let head = 0;
  while (head < shorter.length && shorter[head] === longer[head]) head++;
  return longer.endsWith(shorter.slice(head));
}

describe('editing generated YAML', () => {
  it('writes any tag so that it reads back, and leaves every other byte', () =>
    fc.assert(
      fc.asyncProperty(
        tags,
        surroundings,
        surroundings,
        manners,
        fc.boolean(),
        async (tag, above, below, manner, bom) => {
          const text = write({ above, image: { repository: API, ...below, tag: MARK }, below }, manner);
          const [head, tail] = `${bom ? '\uFEFF' : ''}${text}`.split(MARK) as [string, string];
          const { changes } = await plan({ files: chart(head + MARK + tail) }, [`${API}:${tag}`]);
          const after = String(changes[0]?.after);
          assert.ok([tag, `"${tag}"`].includes(after.slice(head.length, after.length - tail.length)), after);
          assert.ok(after.startsWith(head) && after.endsWith(tail), after);
          assert.deepEqual([read(after).image.tag, read(after, '1.2').image.tag], [tag, tag]);
        },
      ),
      RUNS,
    ));

  it('adds a key by inserting text, and by nothing else', () =>
    fc.assert(
      fc.property(
        tags,
        surroundings,
        fc.option(surroundings, { nil: undefined }),
        manners,
        (tag, rest, image, manner) => {
          const text = write({ ...(image && { image }), ...rest }, manner);
          const after = setValue(parseYaml(text), [0, 'image', 'tag'], tag).text;
          assert.deepEqual(read(after), { ...read(text), image: { ...read(text).image, tag } });
          assert.ok(isInsertion(text, after), after);
          if (text.includes('\r')) assert.doesNotMatch(after, /[^\r]\n/);
        },
      ),
      RUNS,
    ));

  it('removes a key and keeps its comment', () =>
    fc.assert(
      fc.property(surroundings, fc.boolean(), manners, (rest, isFirst, manner) => {
        const entry = isFirst ? { digest: MARK, name: 'x', ...rest } : { ...rest, name: 'x', digest: MARK };
        const text = write({ images: [entry], last: 1 }, { ...manner, type: 'QUOTE_DOUBLE' });
        const after = removeKey(parseYaml(text), [0, 'images', 0, 'digest']).text;
        const { digest, ...kept } = read(text).images[0];
        assert.deepEqual(read(after), { images: [kept], last: 1 });
        assert.equal(after.split('#').length, text.split('#').length);
      }),
      RUNS,
    ));

  it('writes any tag into YAML inside a string', () =>
    fc.assert(
      fc.property(tags, surroundings, manners, manners, (tag, rest, inner, outer) => {
        const values = write({ ...rest, image: { tag: MARK }, more: rest }, { ...inner, newline: '\n' });
        const text = write({ spec: { values, rest } }, outer);
        const { spec } = read(setValue(parseYaml(text), [0, 'spec', 'values', 'image', 'tag'], tag).text);
        assert.deepEqual(read(spec.values), { ...read(values), image: { tag } });
        assert.deepEqual(spec.rest, read(text).spec.rest);
      }),
      RUNS,
    ));
});
