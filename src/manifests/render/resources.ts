// The resources in rendered documents.
import { resourcesIn } from '../containers.js';
import { type Data, textAt } from '../yaml/data.js';
import { parseYaml } from '../yaml/file.js';

/** The Helm hooks that Argo CD maps to its own. It ignores a resource with only others, such as `test`. */
const HELM_HOOKS_THAT_RUN = /\b(pre|post)-(install|upgrade|delete)\b/;

export interface Resource {
  /** `Kind/name`. */
  name: string;
  /** Tells it from every other resource of the app. */
  id: string;
  kind: string;
  isHook: boolean;
  data: Data;
}

function roleOf(data: Data): 'resource' | 'hook' | 'ignored' {
  const annotation = (name: string): string | undefined => textAt(data, 'metadata', 'annotations', name);
  const [argoHook, helmHook] = [annotation('argocd.argoproj.io/hook'), annotation('helm.sh/hook')];
  if (argoHook) return argoHook === 'Skip' ? 'ignored' : 'hook';
  if (!helmHook || helmHook === 'crd-install') return 'resource';
  return HELM_HOOKS_THAT_RUN.test(helmHook) ? 'hook' : 'ignored';
}

/** Those that Argo CD would apply. Throws a `YamlError`. */
export function resourcesOf(document: string): Resource[] {
  return resourcesIn(parseYaml(document).data).flatMap(({ data }) => {
    const [kind, role] = [textAt(data, 'kind'), roleOf(data)];
    if (!kind || role === 'ignored') return [];
    const name = `${kind}/${textAt(data, 'metadata', 'name') ?? textAt(data, 'metadata', 'generateName') ?? ''}`;
    const group = textAt(data, 'apiVersion')?.replace(/\/?[^/]*$/, '');
    const id = [group, textAt(data, 'metadata', 'namespace'), name].join(' ');
    return { name, id, kind, isHook: role === 'hook', data };
  });
}
