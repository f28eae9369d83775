// An AppProject inherits the sync windows of each global project whose selector matches it.
import { parse } from 'yaml';

interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

type Labels = Record<string, string | undefined>;

function matches({ matchLabels = {}, matchExpressions = [] }: LabelSelector, labels: Labels): boolean {
  const hasLabels = Object.entries(matchLabels).every(([key, value]) => labels[key] === value);
  const meetsExpressions = matchExpressions.every(({ key, operator, values = [] }) => {
    const value = labels[key];
    const isListed = value !== undefined && values.includes(value);
    return { In: isListed, NotIn: !isListed, Exists: value !== undefined, DoesNotExist: value === undefined }[operator];
  });
  return hasLabels && meetsExpressions;
}

/** `setting` is `globalProjects` of argocd-cm. Throws if it is not a YAML list. */
export function globalProjectsOf(setting: string | undefined, labels: Labels): string[] {
  const entries = (parse(setting ?? '') ?? []) as { projectName: string; labelSelector?: LabelSelector | null }[];
  return entries
    .filter(({ labelSelector }) => matches(labelSelector ?? {}, labels))
    .map(({ projectName }) => projectName);
}
