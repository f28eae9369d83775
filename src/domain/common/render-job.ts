/** Everything that one run of `helm` or `kustomize` needs, so that it can run apart from git and from the worker's files. */
export interface RenderJob {
  program: 'helm' | 'kustomize';
  /** Whether Kustomize is to run Helm. */
  inflatesCharts?: boolean;
  /** By their paths in an empty folder. */
  files: Map<string, Buffer>;
  /** Symlinks, each with the path in the same folder that it leads to. */
  links: Map<string, string>;
  /** Where the commands run. */
  directory: string;
  /** The arguments of each command. The last one prints the manifests. */
  commands: string[][];
}
