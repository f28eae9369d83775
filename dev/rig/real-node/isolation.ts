// Keeps the kubelet and containerd from changing the machine. All that they mount, write and start ends with their namespaces.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readlinkSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { cgroupMounts } from './cgroups.js';

export const UNSHARE_FLAGS = [
  '--mount',
  '--net',
  '--pid',
  '--ipc',
  '--uts',
  '--cgroup',
  '--mount-proc',
  '--kill-child',
];

/** The kubelet, containerd and the network plugins have paths in these that no setting moves. The node sees them empty. */
export const PRIVATE_FOLDERS = ['/run', '/var/lib', '/var/log'];

/** The kubelet sets these for the whole machine, and exits if it cannot. It leaves alone one that has its value. */
const KUBELET_SYSCTLS = {
  'kernel/keys/root_maxbytes': 25_000_000,
  'kernel/keys/root_maxkeys': 1_000_000,
  'kernel/panic': 10,
  'kernel/panic_on_oops': 1,
  'vm/overcommit_memory': 1,
  'vm/panic_on_oom': 0,
};

export const mountNamespace = (): string => readlinkSync('/proc/self/ns/mnt');

/** The arguments for `sh` that run `command` in `cgroups`, and in new namespaces. */
export function isolated(cgroups: string[], command: string[]): string[] {
  // The cgroups come first, since a cgroup namespace has its root where its first process is.
  const joinCgroups = 'until [ "$1" = -- ]; do echo $$ > "$1/cgroup.procs"; shift; done; shift; exec "$@"';
  // Process 1 inherits containerd's shims. A shell reaps them, and Node would not.
  const init = ['sh', '-c', '"$@"; exit', 'init'];
  return ['-ec', joinCgroups, 'join', ...cgroups, '--', 'unshare', ...UNSHARE_FLAGS, ...init, ...command];
}

const mount = (...args: string[]): unknown => execFileSync('mount', ['--no-mtab', ...args]);

/** The inherited /sys shows the machine's network devices and all of its cgroups. */
function replaceSys(): void {
  const hierarchies = cgroupMounts();
  execFileSync('umount', ['--no-mtab', '--lazy', '/sys']);
  mount('--types=sysfs', '--read-only', 'sysfs', '/sys');
  mount('--types=tmpfs', 'tmpfs', '/sys/fs/cgroup');
  for (const { target, fstype, options } of hierarchies) {
    mkdirSync(target, { recursive: true });
    mount(`--types=${fstype}`, `--options=${options}`, fstype, target);
  }
}

function protectSysctls(): void {
  // Mounted by itself, `net` stays writable. Its settings are those of the node's own network.
  mount('--bind', '/proc/sys/net', '/proc/sys/net');
  mount('--rbind', '/proc/sys', '/proc/sys');
  mount('--options=remount,bind,ro', '/proc/sys');
  for (const [name, value] of Object.entries(KUBELET_SYSCTLS)) {
    const copy = `/run/sysctls/${name}`;
    mkdirSync(dirname(copy), { recursive: true });
    writeFileSync(copy, `${value}\n`);
    mount('--bind', copy, `/proc/sys/${name}`);
  }
}

/** `machineNamespace` is the caller's `mountNamespace()`. There, these mounts would break the machine. */
export function isolateFiles(machineNamespace: string): void {
  if (mountNamespace() === machineNamespace) throw new Error('The node is not in a mount namespace of its own.');
  for (const folder of PRIVATE_FOLDERS) mount('--types=tmpfs', '--options=size=4g,mode=755', 'tmpfs', folder);
  replaceSys();
  protectSysctls();
}
