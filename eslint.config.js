import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

const ADAPTERS = ['git', 'forge', 'registry', 'checks', 'kube', 'argo', 'ledger', 'render', 'notify', 'metrics'];

/** They wire the program together, and may import anything. */
const WIRING = ['config', 'worker', 'doctor'];

const SOURCE_FILES = readdirSync(join(import.meta.dirname, 'src'), { recursive: true })
  .filter((path) => path.endsWith('.ts'))
  .map((path) => path.split(/[\\/]/));
const FOLDERS = [...new Set(SOURCE_FILES.filter((parts) => parts.length > 1).map(([folder]) => folder))];
const MAX_DEPTH = Math.max(...SOURCE_FILES.map((parts) => parts.length - 1));

/**
 * What each folder of `src/` may import besides `domain`: `folders` are those it may use, `types` those whose types alone it
 * may use, and `packages` its only packages. A folder without a row may import no other. docs/architecture.md says why.
 */
const MAY_IMPORT = {
  domain: { packages: [] },
  manifests: {
    folders: ['threads'],
    packages: ['yaml', 'diff', 'picomatch', 'lru-cache', 'node:path', 'node:timers/promises', 'node:util'],
  },
  workflows: { types: ['activities', 'writeback'], packages: ['@temporalio/workflow', '@temporalio/common'] },
  activities: { folders: ['api', 'auth', 'writeback', 'manifests', 'observer', ...ADAPTERS], types: ['controllers'] },
  api: { folders: ['auth', 'observer', ...ADAPTERS] },
  auth: { folders: ['net'] },
  controllers: { folders: ['observer', ...ADAPTERS] },
  writeback: { folders: ['manifests', ...ADAPTERS] },
  metrics: { types: ['ledger'] },
  observer: { folders: ['manifests', ...ADAPTERS] },
  net: {},
  git: {},
  forge: { folders: ['git', 'net'] },
  registry: { folders: ['net'] },
  checks: { folders: ['net'] },
  kube: { folders: ['net'] },
  argo: { folders: ['kube', 'net'] },
  ledger: {},
  render: { folders: ['threads'] },
  threads: {},
  notify: { folders: ['net'] },
  // A route gets its data from `api` alone, and so through the permission check.
  http: { folders: ['api', 'auth'], types: ['ledger'] },
  // The CLI loads the client at each start, so the handlers stay out of it. bin.ts gives the CLI the server's commands.
  client: { types: ['api'] },
  cli: { folders: ['client'] },
  action: { folders: ['cli'] },
};

/** For the files `depth` folders below `src/`: deeper down, `../client.js` is a file of the same folder. */
function importRules(folder, { folders = [], types = [], packages }, depth) {
  const forbidden = [...new Set([...FOLDERS, ...WIRING, ...(packages ? ['async'] : [])])].filter(
    (other) => !['domain', folder, ...folders].includes(other),
  );
  const patterns = forbidden.map((other) => ({
    regex: `^(\\.\\./){${depth},}${other}(/|\\.js$)`,
    allowTypeImports: types.includes(other),
    message: `src/${folder} may not import src/${other}.`,
  }));
  if (packages) {
    patterns.push({
      regex: `^(?!${['\\.', ...packages.map((name) => `${name}$`)].join('|')})`,
      message: `src/${folder} does no I/O, and may use only these packages: ${packages.join(', ') || 'none'}.`,
    });
  }
  return {
    files: [`src/${folder}/${'*/'.repeat(depth - 1)}*.ts`],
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
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  { files: ['test/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  {
    files: ['src/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      'no-restricted-properties': [
        'error',
        {
          object: 'AbortSignal',
          property: 'any',
          message: 'It leaves memory on a signal that lives long: use withAnySignal of src/async.ts.',
        },
      ],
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
  FOLDERS.filter((folder) => !WIRING.includes(folder)).flatMap((folder) =>
    Array.from({ length: MAX_DEPTH }, (_, index) => importRules(folder, MAY_IMPORT[folder] ?? {}, index + 1)),
  ),
  // The build replaces this module by its value.
  { ...importRules('client', { folders: ['api'] }, 1), files: ['src/client/operations.ts'] },
);
