import { quoted, UsageError } from '../domain/common/errors.js';

/** The inputs of action.yml. One that was not given is empty. */
export type Inputs = Partial<Record<string, string>>;

const TEXT_INPUTS = [
  'timeout',
  'soak',
  'branch',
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
  'dry-run': { true: ['--dry-run'], false: [] },
};

/** The CLI's arguments. Each value is joined to its flag, so that none can pass for a flag itself. */
export function deployArguments(inputs: Inputs): string[] {
  const valueOf = (name: string): string => inputs[name]?.trim() ?? '';
  const images = valueOf('images')
    .split(/[\s,]+/)
    .filter(Boolean);
  const verifies = valueOf('revision') !== '';
  if (!valueOf('app') || (!images.length && !verifies))
    throw new UsageError('The inputs app and images are required, or app and revision.');
  if (images.length && verifies) throw new UsageError('Give the input images or revision, not both.');
  const booleanFlags = Object.entries(BOOLEAN_INPUTS).flatMap(([name, flags]) => {
    const value = valueOf(name).toLowerCase();
    if (!/^(true|false|)$/.test(value))
      throw new UsageError(`The input ${name} must be true or false, not ${quoted(value)}.`);
    return flags[value] ?? [];
  });
  return [
    verifies ? 'verify' : 'deploy',
    '--json',
    ...images.map((image) => `--image=${image}`),
    ...TEXT_INPUTS.filter(valueOf).map((name) => `--${name}=${valueOf(name)}`),
    ...booleanFlags,
    '--',
    valueOf('app'),
  ];
}
