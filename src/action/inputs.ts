import { quoted, UsageError } from '../domain/common/errors.js';

/** The inputs of action.yml. One that was not given is empty. */
export type Inputs = Partial<Record<string, string>>;

const TEXT_INPUTS = [
  'timeout',
  'soak',
  'branch',
  'pull-request',
  'merge-timeout',
  'until',
  'break-glass',
  'id',
  'author',
  'revision',
  'source-commit',
  'source-time',
  'source-url',
];
/** The flags that each value stands for. */
const BOOLEAN_INPUTS: Record<string, Record<string, string[]>> = {
  rollback: { true: ['--rollback'], false: ['--no-rollback'] },
  write: { true: [], false: ['--no-write'] },
  sync: { true: ['--sync'], false: [] },
  pin: { true: ['--pin'], false: [] },
  'dry-run': { true: ['--dry-run'], false: [] },
};

/** The flag that each item of a list input becomes. */
const LIST_INPUTS = { images: '--image', check: '--check', skip: '--skip' };

/** These reach the CLI as variables, so that no token is among its arguments. */
const VARIABLE_INPUTS = { url: 'SLIPWAY_URL', token: 'SLIPWAY_TOKEN', audience: 'SLIPWAY_AUDIENCE' };

const KNOWN_INPUTS = [
  'app',
  'service',
  ...TEXT_INPUTS,
  ...Object.keys({ ...VARIABLE_INPUTS, ...BOOLEAN_INPUTS, ...LIST_INPUTS }),
];

const ONLY_FOR_RELEASE = ['until', 'skip'];
/** A release takes these from its pipeline and its apps. */
const NOT_FOR_RELEASE = [
  'app',
  'revision',
  'timeout',
  'soak',
  'check',
  'rollback',
  'write',
  'sync',
  'branch',
  'pull-request',
  'merge-timeout',
  'pin',
];

const valueIn = (inputs: Inputs, name: string): string => inputs[name]?.trim() ?? '';
const listIn = (inputs: Inputs, name: string): string[] =>
  valueIn(inputs, name)
    .split(/[\s,]+/)
    .filter(Boolean);

/** This code may come from a worker that is older than action.yml. To ignore an input might skip a check. */
function refuseUnknownInputs(inputs: Inputs): void {
  const unknown = Object.keys(inputs).find((name) => !KNOWN_INPUTS.includes(name) && valueIn(inputs, name));
  if (unknown)
    throw new UsageError(
      `This version of slipway does not know the input ${quoted(unknown)}: drop it, or upgrade the worker.`,
    );
}

function commandOf(inputs: Inputs): 'deploy' | 'verify' | 'release' {
  const isGiven = (name: string): boolean => valueIn(inputs, name) !== '';
  const hasImages = listIn(inputs, 'images').length > 0;
  if (isGiven('service')) {
    const misplaced = NOT_FOR_RELEASE.find(isGiven);
    if (misplaced)
      throw new UsageError(
        `A release goes by its service's pipeline: drop the input ${misplaced}, or the input service.`,
      );
    if (!hasImages) throw new UsageError('The input service needs the input images.');
    return 'release';
  }
  if (!isGiven('app') || (!hasImages && !isGiven('revision')))
    throw new UsageError('The inputs app and images are required, or app and revision, or service and images.');
  if (hasImages && isGiven('revision')) throw new UsageError('Give the input images or revision, not both.');
  const misplaced = ONLY_FOR_RELEASE.find(isGiven);
  if (misplaced) throw new UsageError(`The input ${misplaced} is for a release: give service in place of app.`);
  return hasImages ? 'deploy' : 'verify';
}

/** The CLI's arguments. Each value is joined to its flag, so that none can pass for a flag itself. */
export function cliArguments(inputs: Inputs): string[] {
  refuseUnknownInputs(inputs);
  const command = commandOf(inputs);
  const valueOf = (name: string): string => valueIn(inputs, name);
  const booleanFlags = Object.entries(BOOLEAN_INPUTS).flatMap(([name, flags]) => {
    const value = valueOf(name).toLowerCase();
    if (!/^(true|false|)$/.test(value))
      throw new UsageError(`The input ${name} must be true or false, not ${quoted(value)}.`);
    return flags[value] ?? [];
  });
  return [
    command,
    '--json',
    ...Object.entries(LIST_INPUTS).flatMap(([name, flag]) => listIn(inputs, name).map((item) => `${flag}=${item}`)),
    ...TEXT_INPUTS.filter(valueOf).map((name) => `--${name}=${valueOf(name)}`),
    ...booleanFlags,
    '--',
    valueOf(command === 'release' ? 'service' : 'app'),
  ];
}

/** The variables that the inputs set for the CLI, over those of the step. */
export function cliVariables(inputs: Inputs): Record<string, string> {
  const given = Object.entries(VARIABLE_INPUTS).filter(([name]) => valueIn(inputs, name));
  return Object.fromEntries(given.map(([name, variable]) => [variable, valueIn(inputs, name)]));
}
