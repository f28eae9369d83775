import { stringify } from 'yaml';
import { APP_ID_SYNTAX } from '../../domain/common/app-id.js';
import { API_GROUP, API_VERSION, REASONS } from '../../domain/synthesis/resources.js';

type Schema = Record<string, unknown>;

const text = (description: string, rules: Schema = {}): Schema => ({ type: 'string', description, ...rules });
const time = (description: string): Schema => text(description, { format: 'date-time' });
const count = (description: string, rules: Schema = {}): Schema => ({ type: 'integer', description, ...rules });
const flag = (description: string): Schema => ({ type: 'boolean', description });
const list = (items: Schema, rules: Schema = {}): Schema => ({ type: 'array', items, ...rules });
const keyed = (items: Schema): Schema =>
  list(items, { maxItems: 100, 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['key'] });
const object = (
  description: string,
  properties: Record<string, Schema>,
  required?: string[],
  rules?: Schema,
): Schema => ({
  type: 'object',
  description,
  required,
  properties,
  ...rules,
});

const NAME = { minLength: 1, maxLength: 253, pattern: '^[A-Za-z0-9][A-Za-z0-9._:-]*$' };
const KEY = text('Names the input.', NAME);

const synthesizerSpec = object(
  'Either function or helm.',
  {
    function: object(
      'A KRM function.',
      {
        name: text('A file in SLIPWAY_FUNCTIONS_DIR on the worker.', { minLength: 1, maxLength: 255 }),
        args: list(text('An argument. No shell reads it.', { maxLength: 4096, pattern: '^[^\\x00]*$' }), {
          maxItems: 100,
        }),
      },
      ['name'],
    ),
    helm: object(
      "A chart in git, rendered with the Composition's values.",
      {
        repoURL: text('A repository that SLIPWAY_GIT_URL allows.', { minLength: 1 }),
        path: text("The chart's folder. Defaults to the repository's root."),
        revision: text('A tag, commit or branch. Defaults to HEAD.'),
      },
      ['repoURL'],
    ),
    timeout: text('How long a render may take, such as 30s or 2m; at most 1h. Defaults to 30s.', {
      maxLength: 20,
      pattern: '^([0-9]+h)?([0-9]+m)?([0-9]+s)?$',
      'x-kubernetes-validations': [
        {
          rule: "duration(self) >= duration('1s') && duration(self) <= duration('1h')",
          message: 'give a duration from 1s to 1h',
        },
      ],
    }),
    refs: keyed(
      object(
        'An input.',
        {
          key: KEY,
          resource: object(
            'Its type. Never a Secret.',
            {
              group: text('Empty for the core group.', { pattern: '^([a-z0-9][a-z0-9.-]*)?$' }),
              version: text('Such as v1.', NAME),
              kind: text('Such as ConfigMap.', NAME),
              name: text('The object to read, in place of a binding.', NAME),
              namespace: text("Where the named object is. Defaults to the Composition's namespace.", NAME),
            },
            ['version', 'kind'],
          ),
          defer: flag('Its changes wait for the cooldown.'),
        },
        ['key', 'resource'],
      ),
    ),
    rollout: object('How a change to this Synthesizer reaches its Compositions.', {
      maxInFlight: count('How many may be unverified at once. Defaults to 1.', { minimum: 1, maximum: 1000 }),
      maxFailures: count('How many failures halt it. Defaults to 1.', { minimum: 1, maximum: 1000 }),
    }),
  },
  undefined,
  {
    'x-kubernetes-validations': [
      { rule: 'has(self.function) != has(self.helm)', message: 'set either function or helm' },
    ],
  },
);

const synthesizerStatus = object('The health gate and the cooldown.', {
  observedGeneration: count('The generation that failed and conditions are about.'),
  failed: list(text('A Composition that this generation failed on.')),
  conditions: list(
    object('Halted is True once maxFailures Compositions have failed.', {
      type: text('Halted.'),
      status: text('True or False.'),
      reason: text('One word.'),
      message: text('Names the Compositions that failed.'),
      lastTransitionTime: time('When the status last changed.'),
    }),
  ),
  cooldown: object('The last deferred dispatch for this Synthesizer.', {
    started: time('When it was.'),
    passedOver: count("How many times in a row a deferred input has gone before a Synthesizer's change."),
  }),
});

const compositionSpec = object(
  'What to render, and where to.',
  {
    synthesizer: object('What renders it.', { name: text("The Synthesizer's name.", NAME) }, ['name']),
    application: text(
      'The Argo CD Application, as [argo:][namespace/]name. It must name this in slipway/composition.',
      {
        pattern: APP_ID_SYNTAX,
      },
    ),
    bindings: keyed(
      object(
        "Gives an object to one of the Synthesizer's refs.",
        {
          key: KEY,
          resource: object(
            "An object in this Composition's namespace.",
            { name: text('Its name.', NAME), namespace: text("If given, it must be this Composition's.", NAME) },
            ['name'],
          ),
        },
        ['key', 'resource'],
      ),
    ),
    values: { type: 'object', description: 'For the function or chart.', 'x-kubernetes-preserve-unknown-fields': true },
  },
  ['synthesizer', 'application'],
);

const inputRevisions = list(
  object('One version of an input.', {
    key: KEY,
    resourceVersion: text("The input's."),
    revision: count('Its slipway/revision annotation.'),
    synthesizerGeneration: count('Its slipway/synthesizer-generation annotation.'),
  }),
);

const synthesis = (description: string): Schema =>
  object(description, {
    uuid: text('Identifies it.'),
    reason: text(`One of ${REASONS.join(', ')}.`),
    attempts: count('1, and one more with each Retry.'),
    deferred: flag('It waited for the cooldown.'),
    initialized: time('When it was dispatched.'),
    observedCompositionGeneration: count('The generation that it renders.'),
    observedSynthesizerGeneration: count('The generation that it uses.'),
    synthesizer: object('The Synthesizer that it uses.', { name: text('Its name.'), uid: text('Its uid.') }),
    inputRevisions: { ...inputRevisions, default: [] },
    forceResynthesis: text('The slipway/force-resynthesis annotation at dispatch.'),
    gated: flag("The Synthesizer's health gate counts its outcome."),
    replaces: text('The running synthesis that it took the place of.'),
    results: list(
      object('What the function reported.', {
        message: text('Its words.'),
        severity: text('warning or info.'),
        tags: { type: 'object', additionalProperties: { type: 'string' } },
      }),
    ),
    synthesized: time('When it was rendered.'),
    canceled: time('When it ended with no verdict. It will be tried again.'),
    renderFailed: flag('The function or chart gave no usable output.'),
    commit: text('A commit that holds its output.'),
    rollout: object('Its verdict.', { id: text('For slipway status.'), status: text('As for any rollout.') }),
    rolledBack: flag('Git went back to the last output that was deployed.'),
    ready: time('When it was found deployed.'),
  });

const compositionStatus = object('Written by slipway.', {
  inputRevisions,
  inFlightSynthesis: synthesis('Dispatched, and not in git yet.'),
  currentSynthesis: synthesis('The one whose output is in git.'),
  previousSynthesis: synthesis('The one before the current.'),
  lastDeployedCommit: text('A commit that holds the last output that was deployed.'),
  error: text('Why the last try failed.'),
  waitingFor: text('What must exist or agree before it can be rendered.'),
});

function definition(kind: string, scope: string, schema: Schema, columns: Record<string, string>): Schema {
  const [singular, plural] = [kind.toLowerCase(), `${kind.toLowerCase()}s`];
  const additionalPrinterColumns = [
    ...Object.entries(columns).map(([name, jsonPath]) => ({ name, type: 'string', jsonPath })),
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
  ];
  const version = { name: API_VERSION, served: true, storage: true, subresources: { status: {} } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${API_GROUP}` },
    spec: {
      group: API_GROUP,
      scope,
      names: { kind, singular, plural, categories: ['slipway'] },
      versions: [{ ...version, additionalPrinterColumns, schema: { openAPIV3Schema: schema } }],
    },
  };
}

/** The Synthesizer and Composition CRDs, for `kubectl apply -f -`. */
export function crdsYaml(): string {
  const definitions = [
    definition(
      'Synthesizer',
      'Cluster',
      object('Renders Compositions.', { spec: synthesizerSpec, status: synthesizerStatus }, ['spec']),
      {
        Function: '.spec.function.name',
        Chart: '.spec.helm.path',
        Halted: '.status.conditions[?(@.type=="Halted")].status',
        Message: '.status.conditions[?(@.type=="Halted")].message',
      },
    ),
    definition(
      'Composition',
      'Namespaced',
      object("One Application's use of a Synthesizer.", { spec: compositionSpec, status: compositionStatus }, ['spec']),
      {
        Synthesizer: '.spec.synthesizer.name',
        Application: '.spec.application',
        Reason: '.status.currentSynthesis.reason',
        Rollout: '.status.currentSynthesis.rollout.status',
        'Waiting-For': '.status.waitingFor',
        Error: '.status.error',
      },
    ),
  ];
  return definitions.map((one) => stringify(one, { aliasDuplicateObjects: false, version: '1.1' })).join('---\n');
}
