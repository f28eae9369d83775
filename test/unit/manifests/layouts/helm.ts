import { A, API, B, chart, type Layout, MAY_OVERRIDE, usual, V2, values, WORKER } from '../fixture.js';

const VALUES = 'app/values.yaml';
const PROD = 'app/prod.yaml';
const OVERRIDE = 'app/.argocd-source-shop.yaml';
const TAG = 'image:\n  tag: v1\n';
const REMOTE = { repoURL: 'https://charts.example.com', chart: 'shop', path: undefined, targetRevision: '1.x' };
const REF = { ref: 'values', path: undefined };
const BOTH = [usual('image'), usual('worker')];
const valueFiles = (...names: string[]) => ({ helm: { valueFiles: names } });
const parameter = (name: string, value: string) =>
  `    - name: ${name}\n      value: ${value}\n      forceString: true\n`;
const parameters = (...items: string[]) => `helm:\n  parameters:\n${items.join('')}`;

/** One values file, edited in place. */
const inPlace = (text: string, edits: [string, string][], more: Partial<Layout> = {}, images?: string[]): Layout => ({
  files: chart(text, images),
  edits: { [VALUES]: edits },
  ...more,
});
/** A value file of the app's own, which gets the tag. */
const ownFile = (text: string, expected: string): Layout => ({
  files: { ...chart(values()), [PROD]: text },
  source: valueFiles('prod.yaml'),
  edits: { [PROD]: expected },
  warns: /hides it in app\/values.yaml/,
});

const shapes: Record<string, Layout> = {
  'a tag with a comment': inPlace(values("'v1'   # set by CI"), V2),
  'a flow map': inPlace(`image: {repository: ${API}, tag: v1}`, V2),
  'a folded tag': inPlace(values('>-\n    v1'), V2),
  'a literal tag': inPlace(values('|-\n      v1'), V2),
  'a tag on the next line': inPlace(values('\n    v1'), V2),
  'a tag marked as a string': inPlace(values('!!str v1'), V2),
  'JSON values': inPlace(`{\n\t"image": {\n\t\t"repository": "${API}",\n\t\t"tag": "v1"\n\t}\n}`, V2),
  'brackets and quotes with too little indentation': inPlace(
    `a:\n  list: [\n  "b",\n  {c: 1,\nd: 2}\n]\n  text: "one\ntwo"\n  more: 'three\n\n  four'\n${values()}`,
    V2,
  ),
  'a comment that touches a quote': inPlace(values('"v1"#CI'), V2),
  'the last of two equal keys': inPlace(`${values('v0')}${values()}`, V2),
  'both of two documents, of which the last wins': inPlace(`${values('v0')}---\n${values()}`, [['v0', 'v2'], ...V2], {
    unrendered: 'Helm 3 reads only the first.',
  }),
  'a tag that looks like a number': inPlace(values(), [['v1', '"1.10"']], { deploy: [`${API}:1.10`] }),
  'an unquoted 1.10, which Helm reads as 1.1': inPlace(values('1.10'), [['1.10', '"1.10"']], {
    deploy: [`${API}:1.10`],
    previous: [`${API}:1.1`],
  }),
  'an unquoted number that is set already': {
    files: chart(values('42')),
    deploy: [`${API}:42`],
    previous: [`${API}:42`],
  },
  'an empty tag': inPlace(values('""'), [['""', '"v2"']], {
    previous: [`${API}:0.9`],
    warns: /hides the chart's appVersion/,
  }),
  'a null tag': inPlace(values('~'), [['~', 'v2']], {
    previous: [`${API}:0.9`],
    warns: /hides the chart's appVersion/,
  }),
  'a tag with only a comment': inPlace(values(' # see CI'), [['tag:', 'tag: v2']], {
    previous: [`${API}:0.9`],
    warns: /hides the chart's appVersion/,
  }),
  'a missing tag': inPlace(`image:\n    repository: ${API}\n\n# more\na: 1\n`, [[API, `${API}\n    tag: v2`]], {
    previous: [`${API}:0.9`],
    warns: /hides the chart's appVersion/,
  }),
  'the appVersion that applies already': {
    files: chart(values('""')),
    deploy: [`${API}:0.9`],
    previous: [`${API}:0.9`],
  },
  'a file common to environments, with a warning': {
    files: { ...chart(values('v0')), 'app/env/common.yaml': 'image:\n  tag: v1\n', 'app/env/prod.yaml': 'a: 1\n' },
    source: { helm: { valueFiles: ['env/common.yaml', 'env/prod.yaml'] } },
    edits: { 'app/env/common.yaml': V2 },
    warns: /common.yaml looks common.*set image.tag in app\/env\/prod.yaml/,
  },
  "a file below one of several environments' files, with a warning": {
    files: { ...chart(values('v0')), 'app/shop.yaml': 'image:\n  tag: v1\n', 'env/eu/v.yaml': '', 'env/us/v.yaml': '' },
    source: { helm: { valueFiles: ['shop.yaml', '/env/eu/v.yaml'] } },
    edits: { 'app/shop.yaml': V2 },
    warns: /shop.yaml looks common/,
  },
  'a registry with a port': inPlace('image:\n  registry: r.example.com:5000\n  repository: api\n  tag: v1\n', V2, {
    deploy: ['r.example.com:5000/api:v2'],
    previous: ['r.example.com:5000/api:v1'],
  }),
  'a global registry': inPlace(
    `global: {imageRegistry: ghcr.io}\n${values('v1', 'acme/api')}  registry: docker.io\n`,
    V2,
    {},
    ['{{ .Values.global.imageRegistry }}/{{ .Values.image.repository }}:{{ .Values.image.tag }}'],
  ),
  'a global tag': inPlace(`global: {image: {tag: v1}}\nimage: {repository: ${API}}\n`, V2, {}, [
    '{{ .Values.image.repository }}:{{ .Values.global.image.tag }}',
  ]),
  'a Docker Hub name': inPlace(values('v1', 'nginx'), V2, {
    deploy: ['docker.io/library/nginx:v2'],
    previous: ['docker.io/library/nginx:v1'],
  }),
  'a name behind the registry proxy': inPlace(values('v1', `proxy.example.com/${API}`), V2, {
    registryProxy: 'proxy.example.com',
  }),
  'one string': inPlace(`image: ${API}:v1\n`, V2, {}, ['{{ .Values.image }}']),
  'one string under a key like a registry': inPlace(`images: {proxy: "${API}:v1"}`, V2, {}, [
    '{{ .Values.images.proxy }}',
  ]),
  'one string in a block like a credential': inPlace(`tokens: {image: "${API}:v1"}`, V2, {}, [
    '{{ .Values.tokens.image }}',
  ]),
  'image beside tag and a name': inPlace(`name: api\nimage: ${API}\ntag: v1\n`, V2, {}, [
    '{{ .Values.image }}:{{ .Values.tag }}',
  ]),
  'image beside imageTag': inPlace(`image: ${API}\nimageTag: v1\n`, V2, {}, [
    '{{ .Values.image }}:{{ .Values.imageTag }}',
  ]),
  'an address that looks like an image': inPlace(`cache: redis:6379\n${values('v1', 'redis')}`, V2, {
    deploy: ['redis:v2'],
    previous: ['redis:v1'],
  }),
  'a list of containers': inPlace(`all:\n- image: ${WORKER}:w1\n- image: ${API}:v1\n`, V2, {}, [
    '{{ (index .Values.all 0).image }}',
    '{{ (index .Values.all 1).image }}',
  ]),
  'one image in two blocks': inPlace(`${values()}worker: {repository: ${API}, tag: v1}\n`, [...V2, ...V2], {}, BOTH),
  'one image at two tags': {
    files: chart(`${values()}worker: {repository: ${API}, tag: v0}\n`, BOTH),
    refused: ['cannot-write', /pinned at v1 \(image.tag in app\/values.yaml\) and at v0/],
  },
  'an old tag in a disabled block': inPlace(`${values()}canary:\n  enabled: false\n  image: ${API}:v0\n`, V2),
  'two images at once': inPlace(
    `${values()}worker: {repository: ${WORKER}, tag: w1}\n`,
    [...V2, ['w1', 'w2']],
    { deploy: [`${WORKER}:w2`, `${API}:v2`], previous: [`${WORKER}:w1`, `${API}:v1`] },
    BOTH,
  ),
  'an image that is not there': {
    files: chart(values()),
    deploy: [`${API}:v2`, `${WORKER}:v2`],
    refused: ['image-not-found', /does not name the image ghcr.io\/acme\/worker. It has ghcr.io\/acme\/api:v1\./],
  },
};

const tied = `${values('&v v1')}worker: {repository: ${WORKER}, tag: *v}\n`;
const merged = `image: &image\n  repository: ${API}\n  tag: v1\nworker:\n  <<: *image\n  repository: ${WORKER}\n`;
const aliases: Record<string, Layout> = {
  'a tag that is an alias': inPlace(`version: &v v1\n${values('*v')}`, V2),
  'a block that is an alias': inPlace(`base: &b {repository: ${API}, tag: v1}\nimage: *b\n`, V2),
  'a tag through a merge key': inPlace(`base: &b {tag: v1}\nimage:\n  <<: [*b]\n  repository: ${API}\n`, V2),
  'a merge key below the tag, which wins in Helm': inPlace(`base: &b {tag: v1}\n${values('v0')}  <<: *b\n`, V2),
  'an anchor that another image uses': {
    files: chart(tied, BOTH),
    refused: ['cannot-write', /worker.*would change too/],
  },
  "an alias of another image's tag": {
    files: chart(tied, BOTH),
    deploy: [`${WORKER}:v2`],
    refused: ['cannot-write', /api.*Deploy both/],
  },
  'two images on one anchor, together': inPlace(
    tied,
    V2,
    { deploy: [`${API}:v2`, `${WORKER}:v2`], previous: [`${API}:v1`, `${WORKER}:v1`] },
    BOTH,
  ),
  'two images on one anchor, at different tags': {
    files: chart(tied, BOTH),
    deploy: [`${API}:v2`, `${WORKER}:v3`],
    refused: ['cannot-write', /a tag of its own/],
  },
  "a tag merged from another image's block": inPlace(
    merged,
    [[WORKER, `${WORKER}\n  tag: v2`]],
    { deploy: [`${WORKER}:v2`], previous: [`${WORKER}:v1`], warns: /merge key/ },
    BOTH,
  ),
};

const digests: Record<string, Layout> = {
  'a stale digest': inPlace(`${values()}  digest: ${A}\n`, [...V2, [A, '""']], { previous: [`${API}:v1@${A}`] }),
  'a tag and a digest in their own keys': inPlace(`${values()}  digest: ""\n`, [...V2, ['""', `"${B}"`]], {
    deploy: [`${API}:v2@${B}`],
  }),
  'a digest alone': inPlace(`${values()}  digest:\n`, [['digest:', `digest: ${B}`]], { deploy: [`${API}@${B}`] }),
  'tag@digest in one key': inPlace(`${values(`v1@${A}`)}  digest: ""\n`, [[`v1@${A}`, `v2@${B}`]], {
    deploy: [`${API}:v2@${B}`],
    previous: [`${API}:v1@${A}`],
  }),
  'a tag over tag@digest': inPlace(values(`v1@${A}`), [[`v1@${A}`, 'v2']], { previous: [`${API}:v1@${A}`] }),
  'a digest where there is only a tag key': inPlace(`image: {repository: ${API}, tag: v1}`, [['v1', `v2@${B}`]], {
    deploy: [`${API}:v2@${B}`],
  }),
  'a digest in one string': inPlace(`image: ${API}:v1\n`, [[':v1', `@${B}`]], { deploy: [`${API}@${B}`] }, [
    '{{ .Values.image }}',
  ]),
  'a sha key without its algorithm': inPlace(
    `${values()}  sha: ${A.slice(7)}\n`,
    [...V2, [A.slice(7), B.slice(7)]],
    { deploy: [`${API}:v2@${B}`], previous: [`${API}:v1@${A}`] },
    ['{{ .Values.image.repository }}:{{ .Values.image.tag }}@sha256:{{ .Values.image.sha }}'],
  ),
  "a commit's sha beside the tag": inPlace(`${values()}  sha: 3f2a1bc\n`, V2),
  'a tag where only a digest fits': {
    files: chart(`image: {repository: ${API}, digest: "${A}"}`, [
      '{{ .Values.image.repository }}@{{ .Values.image.digest }}',
    ]),
    refused: ['cannot-write', /needs a digest too/],
  },
};

const files: Record<string, Layout> = {
  'an own file without the key': ownFile(
    '# Production\nreplicas: 2\n',
    '# Production\nreplicas: 2\nimage:\n  tag: v2\n',
  ),
  'an empty own file': ownFile('', 'image:\n  tag: v2\n'),
  'an own file of comments': ownFile('---\r\n# Production\r\n', '---\r\n# Production\r\nimage:\r\n  tag: v2\r\n'),
  'an own file that is {}': ownFile('{}\n', '{image: {tag: v2}}\n'),
  'an own file with the block': ownFile(
    'image:\n   pull: Always # hm\n\nb: 1\n',
    'image:\n   pull: Always # hm\n   tag: v2\n\nb: 1\n',
  ),
  'an own file indented by four': ownFile(
    'a:\n    b: |\n        c\n',
    'a:\n    b: |\n        c\nimage:\n    tag: v2\n',
  ),
  'an own file without a last line end': ownFile('a: 1\n# b\nb: 2', 'a: 1\nimage:\n  tag: v2\n# b\nb: 2'),
  'an own file in JSON': ownFile('{\n  "a": 1\n}\n', '{\n  "a": 1,\n  "image": {"tag": "v2"}\n}\n'),
  'an own file below an encrypted one': {
    ...ownFile('', 'image:\n  tag: v2\n'),
    files: { ...chart(values()), [PROD]: '', 'app/secrets.yaml': 'key: ENC[a]\nsops:\n  mac: ENC[b]\n' },
    source: valueFiles('prod.yaml', 'secrets.yaml'),
  },
  'the last file that has the key': {
    files: { ...chart(values('v0')), 'app/a.yaml': 'image: {tag: v0}', [PROD]: TAG, 'app/z.yaml': 'a: 1\n' },
    source: valueFiles('a.yaml', 'prod.yaml', 'z.yaml'),
    edits: { [PROD]: V2 },
  },
  'values.yaml named as a value file': {
    ...ownFile('', 'image:\n  tag: v2\n'),
    source: valueFiles('values.yaml', './prod.yaml'),
  },
  'paths from the root and from above': {
    files: { ...chart(values('v0')), 'env/a.yaml': 'image: {tag: v0}', 'env/b.yaml': TAG },
    source: valueFiles('../env/a.yaml', '/env/b.yaml'),
    edits: { 'env/b.yaml': V2 },
  },
  'a symlinked value file': {
    files: { ...chart(values('v0')), [PROD]: { link: '../env/prod.yaml' }, 'env/prod.yaml': TAG },
    source: valueFiles('prod.yaml'),
    edits: { 'env/prod.yaml': V2 },
  },
  'a glob, without the file that is named outright': {
    files: { ...chart(values('v0')), 'app/e/a.yaml': TAG, 'app/e/z.yaml': 'image: {tag: v0}' },
    source: valueFiles('e/z.yaml', 'e/*.yaml'),
    edits: { 'app/e/a.yaml': V2 },
    unrendered: 'Argo CD expands globs',
  },
  'a deep glob': {
    files: { ...chart(values('v0')), 'app/e/a/b.yaml': TAG, 'app/e/z.yaml': 'image: {tag: v0}' },
    source: valueFiles('e/**/*.yaml'),
    edits: { 'app/e/a/b.yaml': V2 },
    unrendered: 'Argo CD expands globs',
  },
  'variables in a name': {
    files: { ...chart(values('v0')), 'app/shop-prod.yaml': TAG },
    source: valueFiles('${ARGOCD_APP_NAME}-$ARGOCD_APP_NAMESPACE.yaml'),
    edits: { 'app/shop-prod.yaml': V2 },
    unrendered: 'Argo CD expands variables',
  },
  'a file that may be missing': inPlace(values(), V2, {
    source: { helm: { valueFiles: ['no.yaml'], ignoreMissingValueFiles: true } },
  }),
  'a file that is missing': {
    files: chart(values()),
    source: valueFiles('no.yaml'),
    refused: ['cannot-write', /app\/no.yaml does not exist/],
  },
  'a file at a URL': inPlace(values(), V2, {
    source: valueFiles('https://me:secret@example.com/v.yaml?token=secret'),
    warns: /^The value file https:\/\/example.com\/v.yaml cannot be read/,
    unrendered: 'it is fetched',
  }),
  'a file outside the repository': {
    files: chart(values()),
    source: valueFiles('../../etc/x.yaml'),
    refused: ['cannot-write', /outside the repository/],
  },
  'a chart from a Helm repository, with values by ref': {
    files: { 'env/prod.yaml': values() },
    sources: [{ ...REMOTE, ...valueFiles('values-ha.yaml', '$values/env/prod.yaml') }, REF],
    edits: { 'env/prod.yaml': V2 },
  },
  'values by ref in another repository': {
    files: chart(values('v0')),
    elsewhere: { 'git@example.com:env.git': { 'prod.yaml': TAG } },
    sources: [valueFiles('$values/prod.yaml'), { ...REF, repoURL: 'git@example.com:env.git', targetRevision: '' }],
    edits: { 'prod.yaml': V2 },
  },
  'a chart at a commit, with values by ref': {
    files: { 'prod.yaml': '' },
    elsewhere: { 'git@example.com:chart.git': chart(values()) },
    sources: [
      { ...valueFiles('$values/prod.yaml'), repoURL: 'git@example.com:chart.git', targetRevision: 'a1'.repeat(20) },
      REF,
    ],
    edits: { 'prod.yaml': 'image:\n  tag: v2\n' },
    warns: /hides/,
  },
  'values by ref in a repository that may not be used': {
    files: chart(values()),
    sources: [valueFiles('$values/prod.yaml'), { ...REF, repoURL: 'git@example.com:env.git' }],
    refused: ['cannot-write', /SLIPWAY_GIT_URL/],
  },
  'a chart from a Helm repository whose image only it names': {
    files: { 'prod.yaml': TAG },
    sources: [{ ...REMOTE, ...valueFiles('$values/prod.yaml') }, REF],
    refused: ['image-not-found', /fetched or packed chart.*slipway\/write-to/],
  },
  "a list in the chart's values, despite an own file": {
    files: { ...chart(`all: [{image: "${API}:v1"}]`, ['{{ (first .Values.all).image }}']), [PROD]: 'a: 1\n' },
    source: valueFiles('prod.yaml'),
    edits: { [VALUES]: V2 },
  },
};

const dependency = (more: string) => `dependencies:\n  - {name: web, version: 0.1.0, ${more}}\n`;
const web = chart(values(), undefined, 'app/charts/web');
const subcharts: Record<string, Layout> = {
  "a subchart's tag in its parent, under an alias": {
    files: {
      ...chart('api:\n  image: {tag: v1}\n', [], 'app', dependency('alias: api')),
      ...chart(values('v0'), undefined, 'app/charts/web'),
    },
    edits: { [VALUES]: V2 },
  },
  "a subchart's own values": { files: { ...chart('', []), ...web }, edits: { 'app/charts/web/values.yaml': V2 } },
  "a subchart's global tag in its parent": {
    files: {
      ...chart('global: {image: {tag: v1}}', []),
      ...chart(`global: {image: {repository: ${API}, tag: v0}}`, [usual('global.image')], 'app/charts/web'),
    },
    edits: { [VALUES]: V2 },
  },
  "a subchart's own global registry and tag": {
    files: {
      ...chart('', []),
      ...chart(
        'global: {registry: ghcr.io, tag: v1}\nimage: {repository: acme/api}',
        ['{{ .Values.global.registry }}/{{ .Values.image.repository }}:{{ .Values.global.tag }}'],
        'app/charts/web',
      ),
    },
    edits: { 'app/charts/web/values.yaml': V2 },
  },
  'a subchart and an own file': {
    files: { ...chart('', []), ...web, [PROD]: '' },
    source: valueFiles('prod.yaml'),
    edits: { [PROD]: 'web:\n  image:\n    tag: v2\n' },
    warns: /hides/,
  },
  'a subchart that is switched off': {
    files: { ...chart('web: {install: false}', [], 'app', dependency('condition: web.install')), ...web },
    refused: ['image-not-found', /No image was found/],
  },
  'a file:// dependency that another app has too': {
    files: {
      ...chart('# Shop\n', [], 'app', dependency('repository: "file://../web"')),
      ...chart('', [], 'other', dependency('repository: "file://../web"')),
      ...chart(values(), undefined, 'web'),
    },
    others: [{ path: 'other' }],
    edits: { [VALUES]: '# Shop\nweb:\n  image:\n    tag: v2\n' },
    warns: /hides it in web\/values.yaml/,
    unrendered: 'it needs helm dependency build',
  },
};

const inSpec = {
  helm: {
    parameters: [
      { name: 'image.tag', value: 'v1' },
      { name: 'size', value: '3' },
    ],
  },
};
const overrides: Record<string, Layout> = {
  'a parameter in the spec': {
    files: chart(values('v0')),
    source: inSpec,
    refused: ['cannot-write', /own spec.*write-to.*override-file/],
  },
  'a parameter in the spec that is set already': { files: chart(values('v0')), source: inSpec, deploy: [`${API}:v1`] },
  'a parameter in the spec, with an override file allowed': {
    files: chart(values('v0')),
    source: inSpec,
    annotations: MAY_OVERRIDE,
    edits: { [OVERRIDE]: parameters('    - name: image.tag\n      value: v2\n    - name: size\n      value: "3"\n') },
    warns: /hides helm.parameters/,
  },
  'inline values': {
    files: chart(values('v0')),
    source: { helm: { values: TAG } },
    annotations: MAY_OVERRIDE,
    edits: { [OVERRIDE]: parameters(parameter('image.tag', 'v2')) },
    warns: /own spec/,
  },
  'inline values that valuesObject replaces': inPlace(values(), V2, {
    source: { helm: { values: 'image: {tag: v0}', valuesObject: { size: 3 } } },
  }),
  'a parameter into a list from a value file': {
    files: { ...chart('', ['{{ (first .Values.all).image }}']), [PROD]: `all: [{image: "${API}:v1"}]` },
    source: valueFiles('prod.yaml'),
    others: [valueFiles('prod.yaml')],
    annotations: MAY_OVERRIDE,
    edits: { [OVERRIDE]: parameters(parameter('"all[0].image"', `${API}:v2`)) },
    warns: /shared/,
  },
  "a list in a shared chart's values": {
    files: chart(`all: [{image: "${API}:v1"}]`),
    others: [{}],
    annotations: MAY_OVERRIDE,
    refused: ['cannot-write', /in a list/],
  },
  'an override file that sets the image, without the annotation': {
    files: { ...chart(values('v0')), [OVERRIDE]: 'helm:\n  parameters:\n  - {name: image.tag, value: v1} # CI\n' },
    others: [{}],
    deploy: [`${API}:7`],
    edits: { [OVERRIDE]: [['v1}', '"7", forceString: true}']] },
  },
  'a digest for an image in the override file': {
    files: { ...chart(`${values('v0')}  digest: ""\n`), [OVERRIDE]: parameters(parameter('image.tag', 'v1')) },
    others: [{}],
    deploy: [`${API}:v2@${B}`],
    edits: { [OVERRIDE]: parameters(parameter('image.tag', 'v2'), parameter('image.digest', B)) },
  },
  'an override file with other settings': {
    files: {
      ...chart(values()),
      [OVERRIDE]: 'helm:\n  parameters:\n  - name: size\n    value: "3"\n  releaseName: x\n',
    },
    others: [{}],
    annotations: MAY_OVERRIDE,
    edits: { [OVERRIDE]: [['"3"', '"3"\n  - name: image.tag\n    value: v2\n    forceString: true']] },
    warns: /shared/,
  },
  'the override file of every app in the folder': {
    files: { ...chart(values('v0')), 'app/.argocd-source.yaml': parameters(parameter('image.tag', 'v1')) },
    edits: { 'app/.argocd-source.yaml': V2 },
  },
  'values inside an override file': {
    files: { ...chart(values('v0')), [OVERRIDE]: 'helm:\n  values: |\n    image:\n      tag: v1\n' },
    edits: { [OVERRIDE]: V2 },
  },
  "an app outside Argo CD's namespace": {
    files: chart(values()),
    namespace: 'team-a',
    others: [{}],
    annotations: MAY_OVERRIDE,
    edits: { 'app/.argocd-source-team-a_shop.yaml': parameters(parameter('image.tag', 'v2')) },
    warns: /shared/,
  },
};

export const helm = { ...shapes, ...aliases, ...digests, ...files, ...subcharts, ...overrides };
