import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { readConfig } from '../../../src/config.js';
import { parseConfigFile } from '../../../src/config/file.js';
import { configJsonSchema } from '../../../src/config/json-schema.js';
import { parseSettings } from '../../../src/config/parse.js';
import { scratchDir } from '../../support/index.js';

const GOOD = `# Où sont les dépôts
repositories:
  - url: https://git.example.com/shop
    username: slipway
    password: {file: token}
  - url: https://github.com/acme
    password:
      env: TOKEN
`;
const ENTRY = 'repositories:\n  - url: https://git.example.com/shop\n';
const SSH_ENTRY = 'repositories:\n  - url: git@git.example.com:shop\n';

describe('the configuration file', () => {
  let folder: string;
  before(() => {
    folder = scratchDir('config');
    writeFileSync(`${folder}/token`, '\uFEFFfrom-file\r\n');
    writeFileSync(`${folder}/blank`, '\n');
  });

  function load(content: string | Buffer, env = {}) {
    writeFileSync(`${folder}/slipway.yaml`, content);
    return readConfig({ SLIPWAY_CONFIG: `${folder}/slipway.yaml`, TOKEN: 'from-variable', ...env });
  }

  const loginsIn = (content: string) =>
    Promise.all(
      load(content).repositories.map(async (entry) => [entry.prefix.url, entry.username, await entry.password()]),
    );

  function mistakesIn(content: string | Buffer, env = {}): string {
    try {
      load(content, env);
    } catch (error) {
      assert.equal(error.name, 'UsageError', error.stack);
      return error.message.replaceAll(`${folder}/slipway.yaml, `, '').replaceAll(folder, 'DIR');
    }
    return assert.fail('it was accepted');
  }

  const forms = {
    'as it is': GOOD,
    'with a BOM and CRLF': `\uFEFF${GOOD.replaceAll('\n', '\r\n')}`,
    'with CR': GOOD.replaceAll('\n', '\r'),
    'between document markers': `---\n${GOOD}---\n`,
    'as JSON, indented with tabs': JSON.stringify(
      {
        repositories: [
          { url: 'https://git.example.com/shop/', username: 'slipway', password: { file: './token' } },
          { url: 'https://github.com/acme', password: { env: 'TOKEN' } },
        ],
      },
      null,
      '\t',
    ),
  };
  for (const [name, content] of Object.entries(forms))
    it(`is read ${name}`, async () =>
      assert.deepEqual(await loginsIn(content), [
        ['https://git.example.com/shop', 'slipway', 'from-file'],
        ['https://github.com/acme', undefined, 'from-variable'],
      ]));

  it('may share a login among hundreds of entries, by alias or merge', async () => {
    const others = Array.from({ length: 300 }, (_, i) =>
      i % 2 ? `- {url: 'https://h/${i}', password: *token}` : `- {<<: *first, url: 'https://h/${i}'}`,
    );
    const first = `- &first {url: 'https://h/first', username: me, password: &token {env: TOKEN}}`;
    assert.deepEqual((await loginsIn(['repositories:', first, ...others].join('\n'))).slice(-2), [
      ['https://h/298', 'me', 'from-variable'],
      ['https://h/299', undefined, 'from-variable'],
    ]);
  });

  it('may be empty, and leaves the variables in force', () => {
    for (const content of ['', '# Nothing yet\n', '---\n', '{}', 'repositories: []'])
      assert.equal(load(content, { SLIPWAY_GIT_URL: 'https://h/a, https://h/b' }).repositories.length, 2);
  });

  it('has its secrets read at each use', async () => {
    writeFileSync(`${folder}/rotating`, 'first');
    const [{ password }] = load(`${ENTRY}    password: {file: rotating}`).repositories;
    writeFileSync(`${folder}/rotating`, 'second');
    assert.equal(await password(), 'second');
  });

  const laughs = Array.from({ length: 9 }, (_, i) => `k${i + 1}: &a${i + 1} [${`*a${i}, `.repeat(10)}]`).join('\n');
  const mistakes: [string | Buffer, string][] = [
    ['repository: []', 'line 1: repository is an unknown key. Did you mean repositories?'],
    ['\n\ncolour: red', 'line 3: colour is an unknown key. The keys here are argo, repositories'],
    [`${ENTRY}    pasword: {env: TOKEN}`, 'line 3: repositories[0].pasword is an unknown key. Did you mean password?'],
    [
      `${SSH_ENTRY}    ssh_key: {env: TOKEN}`,
      'line 3: repositories[0].ssh_key is an unknown key. Did you mean sshKey?',
    ],
    [`${ENTRY}    url: https://h/x`, 'line 3: repositories[0].url is a duplicate of the key on line 2'],
    [
      `${ENTRY}  - url: https://GIT.example.com:443/shop.git`,
      'line 3: repositories[1].url is the same as that of repositories[0]',
    ],
    ['repositories:\n  url: https://h', 'line 1: repositories must be a list, not a mapping of keys to values.'],
    ['repositories:\n', 'line 1: repositories must be a list, but has no value.'],
    ['repositories:\n  - https://h', 'line 2: repositories[0] must be a mapping of keys to values, not text.'],
    ['- a', 'line 1: the file must be a mapping of keys to values, not a list.'],
    [`${ENTRY}\n  - password: {env: TOKEN}`, 'line 4: repositories[1].url is missing.'],
    [`${ENTRY}    username: 1234`, 'line 3: repositories[0].username must be text, not a number: put it in quotes.'],
    [`${ENTRY}    username: me`, 'line 3: repositories[0].username needs password beside it.'],
    ['repositories:\n  - url: github.com/acme', 'line 2: repositories[0].url is not the start of a git URL'],
    [`${ENTRY}    sshKey: {file: token}`, 'line 3: repositories[0].sshKey does not go with this https URL'],
    [`${SSH_ENTRY}    password: {file: token}`, 'line 3: repositories[0].password does not go with this ssh URL'],
    [`${SSH_ENTRY}    sshKeyPassphrase: {file: token}`, 'line 3: repositories[0].sshKeyPassphrase needs sshKey'],
    [`${SSH_ENTRY}    knownHosts: hosts`, 'line 3: repositories[0].knownHosts names DIR/hosts, which cannot be read'],
    [
      `${ENTRY}    password: {file: none}`,
      'line 3: repositories[0].password names DIR/none, which cannot be read: no such file',
    ],
    [
      `${ENTRY}    password: {file: ghp_Pasted123}`,
      'line 3: repositories[0].password names a file, which cannot be read: no such file or directory.',
    ],
    [`${ENTRY}    password: {file: blank}`, 'line 3: repositories[0].password names DIR/blank, which is empty.'],
    [`${ENTRY}    password: {file: .}`, 'line 3: repositories[0].password names DIR, which is not a regular file.'],
    [`${ENTRY}    password: {env: UNSET}`, 'line 3: repositories[0].password names UNSET, which is not set'],
    [
      `${ENTRY}    password: {env: TOKEN, file: token}`,
      'line 3: repositories[0].password must be {file: PATH} or {env: NAME}.',
    ],
    [`${ENTRY}\tusername: me`, 'line 3: the file is not valid YAML at column 1: indent with spaces, not tabs.'],
    [`${ENTRY}---\n${ENTRY}`, 'line 3: the file has a second YAML document'],
    [`${ENTRY}    <<: 1`, 'line 3: repositories[0] can merge only mappings'],
    ['repositories: &all [*all]', 'line 1: repositories[0] starts with "*" but names no earlier anchor'],
    [`k0: &a0 x\n${laughs}`, 'line 7: k6 has more than 200000 values'],
    [`a: &a x\nb: [${'*a,'.repeat(2001)}]`, 'line 2: the file has more than 2000 aliases.'],
    [`\na: ${'['.repeat(500_000)}`, 'line 2: the file is nested more than 32 levels deep.'],
    ['#'.repeat(2 ** 20 + 1), 'SLIPWAY_CONFIG: DIR/slipway.yaml has 1048577 bytes, over the limit of 1 MB.'],
    [Buffer.from(`\uFEFF${GOOD}`, 'utf16le'), 'SLIPWAY_CONFIG: DIR/slipway.yaml is not UTF-8'],
  ];
  for (const [content, expected] of mistakes)
    it(expected, () => {
      const message = mistakesIn(content);
      assert.equal(message.slice(0, expected.length), expected);
      assert.doesNotMatch(message, /\n/);
    });

  it('names a missing file', () =>
    assert.throws(() => readConfig({ SLIPWAY_CONFIG: '/no/such.yaml' }), {
      message: 'SLIPWAY_CONFIG: /no/such.yaml cannot be read: no such file or directory.',
    }));

  it('lists every mistake of the variables and the file, up to a limit', () => {
    const content = `${ENTRY}    user: me\n    token: x\n  - url: 7`.replaceAll('\n', '\r\n');
    assert.deepEqual(
      mistakesIn(content, { SLIPWAY_LISTEN: '80' })
        .split('\n')
        .map((line) => line.split(':')[0]),
      ['SLIPWAY_LISTEN', 'line 3', 'line 4', 'line 5'],
    );
    assert.match(mistakesIn(`repositories: [${'1,'.repeat(25)}]`), /\nThere are 5 more\.$/);
  });

  for (const written of [
    'password: hunter2',
    'password: "hunter2',
    'password: "hunter2\\q"',
    'password: *hunter2',
    'password: !hunter2',
    'password: @hunter2',
    'password: |hunter2',
    'password: hunter2: x',
    'password: [hunter2]',
    'password: {hunter2}',
    'password: {{hunter2}}',
    'password: {value: hunter2}',
    'password: {env: hunter2}',
    'password: {file: "-----BEGIN\\nhunter2"}',
    'password:hunter2',
    'password=hunter2: x',
    'username: me:hunter2',
    'sshKey: |\n      hunter2',
    'x: 1\n  - {url: "https://h", password: one,hunter2}',
    'x: 1\n  - url: https://me:hunter2@h',
    'x: 1\n  - url: ssh://me:hunter2@h',
  ]) {
    it(`refuses ${JSON.stringify(written)} without repeating it`, () => {
      const message = mistakesIn(`${ENTRY}    ${written}\n`);
      assert.match(message, /^line [34]: /);
      assert.doesNotMatch(message, /hunter2/);
    });
  }

  it('answers any damage to a good file with a line, or takes it', () => {
    const piece = fc.constantFrom(
      ...'{}[]:,-?&*!|>\'"#%\t\n ',
      '<<: ',
      '&a ',
      '*a',
      '!!set ',
      '!!binary ',
      '---\n',
      '__proto__',
    );
    const edits = fc.array(fc.tuple(fc.nat(GOOD.length), fc.nat(12), piece), { minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(edits, (splices) => {
        const text = splices.reduce((rest, [at, cut, put]) => rest.slice(0, at) + put + rest.slice(at + cut), GOOD);
        try {
          parseSettings({ TOKEN: 't' }, parseConfigFile(`${folder}/slipway.yaml`, text));
        } catch (error) {
          assert.match(`${error.name} ${error.message}`, /^UsageError \S+, line [1-9]\d*: /);
        }
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  it('has a JSON Schema that allows no unknown key and no inline secret', () => {
    const schema: any = configJsonSchema();
    const entry = schema.properties.repositories.items;
    assert.deepEqual([schema.required, schema.additionalProperties], [undefined, false]);
    assert.deepEqual([entry.required, entry.additionalProperties], [['url'], false]);
    assert.deepEqual(
      entry.properties.password.anyOf.map(({ required }) => required),
      [['file'], ['env']],
    );
  });
});
