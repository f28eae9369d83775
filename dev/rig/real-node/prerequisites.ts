// Whether this machine can run the real node, and if not, what to do about it.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cgroupMounts, hasController } from './cgroups.js';
import { PRIVATE_FOLDERS, UNSHARE_FLAGS } from './isolation.js';

/** Debian's packages, each with a file that shows it to be installed. .ci/run has the same list. */
export const DEBIAN = {
  containerd: '/usr/bin/containerd',
  runc: '/usr/sbin/runc',
  'containernetworking-plugins': '/usr/lib/cni/bridge',
  'docker-registry': '/usr/bin/docker-registry',
  iproute2: '/sbin/ip',
  openssl: '/usr/bin/openssl',
  gcc: '/usr/bin/gcc',
  'libc6-dev': '/usr/include/stdio.h',
};

export interface Machine {
  isRoot: boolean;
  hasCgroupV1: boolean;
  /** What `unshare` says, if it cannot make namespaces. */
  namespaceError?: string;
  missingPackages: string[];
  /** Files and folders that the node has to read. */
  paths: string[];
}

/** Each names a cause, and the way out. */
export function obstacles({ isRoot, hasCgroupV1, namespaceError, missingPackages, paths }: Machine): string[] {
  const found: string[] = [];
  if (!isRoot) {
    found.push('It needs root. Run the command again after `sudo --preserve-env env "PATH=$PATH"`.');
  } else if (namespaceError) {
    found.push(`It cannot make namespaces (${namespaceError}). Use a virtual machine, or a privileged container.`);
  }
  if (!hasCgroupV1) {
    found.push('It needs Linux with cgroup v1, and v2 is not supported. Boot with systemd.unified_cgroup_hierarchy=0.');
  }
  if (missingPackages.length > 0) {
    found.push(`Packages are missing. Run \`apt-get install --no-install-recommends ${missingPackages.join(' ')}\`.`);
  }
  for (const path of paths) {
    const folder = PRIVATE_FOLDERS.find((candidate) => `${path}/`.startsWith(`${candidate}/`));
    if (folder)
      found.push(`It hides ${folder}, and so cannot read ${path}. Move that, or set TMPDIR or SLIPWAY_TOOLS.`);
  }
  return found;
}

function inspectMachine(paths: string[]): Machine {
  const unshare = spawnSync('unshare', [...UNSHARE_FLAGS, 'true'], { encoding: 'utf8' });
  return {
    isRoot: process.getuid?.() === 0,
    hasCgroupV1: cgroupMounts().some((mount) => hasController(mount, 'memory')),
    namespaceError: unshare.status === 0 ? undefined : (unshare.error?.message ?? unshare.stderr.trim()),
    missingPackages: Object.entries(DEBIAN).flatMap(([name, file]) => (existsSync(file) ? [] : name)),
    paths,
  };
}

/** Throws unless the real node can run here, and read `paths`. */
export function checkPrerequisites(paths: string[]): void {
  const found = obstacles(inspectMachine(paths));
  if (found.length === 0) return;
  const lines = [
    'The real node cannot run here.',
    ...found.map((obstacle) => `- ${obstacle}`),
    '`npm test` and the plain `npm run demo` use a stand-in kubelet, which needs none of this.',
  ];
  throw new Error(lines.join('\n'));
}
