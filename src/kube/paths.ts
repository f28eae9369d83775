export interface Resource {
  /** Absent or empty for the core group. */
  group?: string;
  version: string;
  plural: string;
}

/** Of all objects, those of a namespace, or one. Append `/status` or the like for a subresource. */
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
