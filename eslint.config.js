import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

const ADAPTERS = ['git', 'kube', 'argo', 'ledger', 'render', 'notify', 'metrics'];
const ROOMS = [
  'domain',
  'manifests',
  'workflows',
  'activities',
  'observer',
  'api',
  'auth',
  'controllers',
  'writeback',
  'http',
  'client',
  'cli',
  'config',
  'worker',
  'doctor',
  ...ADAPTERS,
];

/** Which other rooms each folder of `src/` may import. docs/architecture.md says why. */
const MAY_IMPORT = {
  domain: { packages: [] },
  manifests: { packages: ['yaml', 'diff', 'picomatch', 'node:path', 'node:timers/promises', 'node:util'] },
  workflows: { types: ['activities', 'writeback'], packages: ['@temporalio/workflow', '@temporalio/common'] },
  activities: { rooms: ['api', 'writeback', 'manifests', 'observer', ...ADAPTERS], types: ['controllers'] },
  api: { rooms: ['auth', 'client', 'observer', ...ADAPTERS] },
  auth: {},
  controllers: { rooms: ['observer', ...ADAPTERS] },
  writeback: { rooms: ['manifests', ...ADAPTERS] },
  metrics: { rooms: ['http'], types: ['ledger'] },
  observer: { rooms: ['manifests', ...ADAPTERS] },
  git: {},
  kube: {},
  argo: { rooms: ['kube'] },
  ledger: {},
  render: {},
  notify: {},
  http: { rooms: ['api', 'auth', 'client', 'ledger', 'metrics'] },
  client: {},
  // `worker`, `doctor` and `crds` load their code with import(), so that `deploy` starts fast.
  cli: { rooms: ['client'] },
  action: { rooms: ['cli'] },
};

/** For the files `depth` folders below `src/`: deeper down, `../client.js` is a file of the same room. */
function importRules(room, { rooms = [], types = [], packages }, depth) {
  const patterns = ROOMS.filter((other) => !['domain', room, ...rooms].includes(other)).map((other) => ({
    regex: `^(\\.\\./){${depth},}${other}(/|\\.js$)`,
    allowTypeImports: types.includes(other),
    message: `src/${room} may not import src/${other}.`,
  }));
  if (packages) {
    patterns.push({
      regex: `^(?!${['\\.', ...packages.map((name) => `${name}$`)].join('|')})`,
      message: `src/${room} does no I/O, and may use only these packages: ${packages.join(', ') || 'none'}.`,
    });
  }
  return {
    files: [`src/${room}/${'*/'.repeat(depth - 1)}*.ts`],
    rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
  };
}

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    rules: {
      'no-undef': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
    },
  },
  { files: ['**/*.cts'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  { files: ['test/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  {
    files: ['src/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-unsafe-member-access': 'error',
      '@typescript-eslint/no-unsafe-return': 'error',
    },
  },
  {
    files: ['src/domain/**', 'src/manifests/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector:
            "CallExpression[callee.object.name='Date'][callee.property.name='now'], NewExpression[callee.name='Date'][arguments.length=0]",
          message: 'Pure code takes the time as an argument.',
        },
      ],
    },
  },
  Object.entries(MAY_IMPORT).flatMap(([room, allowed]) => [1, 2, 3].map((depth) => importRules(room, allowed, depth))),
);
