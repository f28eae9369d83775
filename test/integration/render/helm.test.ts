import assert from 'node:assert/strict';
import { createCredentials, defaultEntries } from '../../../src/git/credentials.js';
import { createRepositories } from '../../../src/git/repositories.js';
import type { Repositories } from '../../../src/git/types.js';
import { runHelm } from '../../../src/render/helm.js';
import { type GitServer, pathWithTools, pushFiles, repoUrl, scratchDir, startGitServer } from '../../support/index.js';

const chart = (name: string): string => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`;
const configMap = (name: string, data: string): string =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  ${data}\n`;
const quiet = (): void => undefined;

describe('a Helm chart', () => {
  const path = process.env.PATH;
  let server: GitServer;
  let repositories: Repositories;

  before(async () => {
    process.env.PATH = pathWithTools();
    server = await startGitServer();
    const { url, username, password } = server.git;
    const login = { allowedUrls: [url], username, password: () => Promise.resolve(password) };
    repositories = createRepositories({
      directory: scratchDir('mirrors'),
      credentials: createCredentials(() => defaultEntries(login)),
      committer: { name: 'slipway', email: 'slipway@example.com' },
      log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
    });
    pushFiles(server, 'charts', {
      'web/Chart.yaml': chart('web'),
      'web/values.yaml': 'color: red\nsize: small\n',
      'web/templates/main.yaml': configMap(
        '{{ .Release.Name }}',
        'text: {{ printf "%s %s %s" .Values.color .Values.size .Release.Namespace | quote }}',
      ),
      'web/templates/off.yaml': '{{ if .Values.fail }}{{ fail "give a port" }}{{ end }}',
      'web/templates/secret.yaml':
        '{{ if .Values.secret }}{apiVersion: v1, kind: Secret, metadata: {name: token}}{{ end }}',
      'web/charts/sub/Chart.yaml': chart('sub'),
      'web/charts/sub/templates/main.yaml': configMap('sub', 'text: sub'),
      'Chart.yaml': chart('root'),
    });
  });
  after(async () => {
    process.env.PATH = path;
    await repositories.close();
  });

  async function render(chartPath: string, values = {}) {
    const files = await repositories.snapshot(repoUrl(server, 'charts'), 'main');
    const limits = { timeoutMs: 30_000, signal: new AbortController().signal };
    return runHelm({ files, path: chartPath, release: 'shop', namespace: 'team', values }, limits);
  }

  it("renders with the Composition's values over its own, subcharts included", async () => {
    const manifests = await render('./web/', { color: 'a,b={{ c }}' });
    assert.deepEqual(
      manifests.map(({ metadata, data }) => [metadata.name, data]),
      [
        ['shop', { text: 'a,b={{ c }} small team' }],
        ['sub', { text: 'sub' }],
      ],
    );
  });

  const failures: [string, string, object, RegExp][] = [
    ["in Helm's words", 'web', { fail: true }, /give a port/],
    ['on a Secret', 'web', { secret: true }, /Secret "token"/],
    ['when it renders nothing', '.', {}, /empty/],
    ['where there is no chart', 'web/templates', {}, /no Chart.yaml/],
    ['outside the repository', '../web', {}, /repository/],
  ];
  for (const [when, chartPath, values, message] of failures) {
    it(`fails ${when}`, () => assert.rejects(render(chartPath, values), message));
  }
});
