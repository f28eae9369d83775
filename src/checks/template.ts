// The substitutions that a check's query and URL may hold.
import { quoted } from '../domain/common/errors.js';

const VARIABLES = ['service', 'stage', 'app', 'namespace'] as const;
export type Variable = (typeof VARIABLES)[number];

/** One is absent where the rollout has no such thing. */
export type Values = Partial<Record<Variable, string>>;

/** For trying a template without a rollout. */
export const SAMPLE_VALUES: Values = Object.fromEntries(VARIABLES.map((variable) => [variable, 'name']));

const PLACEHOLDER = new RegExp(`\\$\\{(${VARIABLES.join('|')})\\}`, 'g');

const WHY_ABSENT: Record<Variable, string> = {
  service: 'the pipelines name no single service for this app: add it to a stage of one, or use "slipway release"',
  stage: 'no stage of a pipeline has this app: add it to one',
  app: 'the rollout has no app',
  namespace: "the Application's destination has none: set spec.destination.namespace",
};

/** A template cannot be filled for this rollout. The message continues "it …", and holds no part of the template. */
export class SubstitutionError extends Error {
  override readonly name = 'SubstitutionError';
}

export function unfitValue(variable: Variable, value: string, place: string): SubstitutionError {
  return new SubstitutionError(`has \${${variable}} in ${place}, where ${quoted(value)} cannot stand`);
}

export function variablesIn(template: string): Variable[] {
  return [...template.matchAll(PLACEHOLDER)].map(([, variable]) => variable as Variable);
}

/** Throws a `SubstitutionError`. `encode` makes a value mere text at its place. */
export function fill(template: string, values: Values, encode: (value: string, variable: Variable) => string): string {
  return template.replace(PLACEHOLDER, (_placeholder, variable: Variable) => {
    const value = values[variable];
    if (!value) throw new SubstitutionError(`uses \${${variable}}, but ${WHY_ABSENT[variable]}`);
    return encode(value, variable);
  });
}

/** The words for the configuration file's mistake, if the template has a substitution that does not exist. */
export function unknownSubstitutionIn(template: string): string | undefined {
  const others = template.replace(PLACEHOLDER, '_');
  if (!others.includes('${')) return undefined;
  const unknown = /\$\{[\w.-]{1,40}\}/.exec(others)?.[0] ?? '${…';
  return `has the unknown substitution ${unknown}. There are only ${VARIABLES.map((name) => `\${${name}}`).join(', ')}.`;
}
