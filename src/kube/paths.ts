export interface Resource {
  /** Absent or empty for the core group. */
  group?: string;
  version: string;
  plural: string;
}

export interface ObjectName {
  /** Absent for a cluster-scoped kind. */
  namespace?: string;
  name: string;
}

/** The API path of all objects, those of one namespace, or one object. */
export function resourcePath({ group, version, plural }: Resource, namespace?: string, name?: string): string {
  const parts = [
    ...(group ? ['apis', group] : ['api']),
    version,
    ...(namespace ? ['namespaces', namespace] : []),
    plural,
    ...(name ? [name] : []),
  ];
  return `/${parts.map(encodeURIComponent).join('/')}`;
}
