// The node's own cgroups. Each is below the one that this process is in, so any limit on the caller holds for the pods.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { stoppable } from '../lifetime.js';
import { until } from '../wait.js';

export interface CgroupMount {
  target: string;
  fstype: 'cgroup' | 'cgroup2';
  /** For cgroup v1, they include the hierarchy's controllers. */
  options: string;
  /** The cgroup that `target` shows. */
  fsroot: string;
}

/** As much as eight threads. With the default, the whole node counts as one, and on a busy machine no pod starts. */
const CPU_SHARES = 8 * 1024;

export function cgroupMounts(): CgroupMount[] {
  const args = ['--json', '--list', '--types=cgroup,cgroup2', '--output=TARGET,FSTYPE,OPTIONS,FSROOT'];
  const { stdout } = spawnSync('findmnt', args, { encoding: 'utf8' });
  return stdout ? (JSON.parse(stdout) as { filesystems: CgroupMount[] }).filesystems : [];
}

export const hasController = ({ options }: CgroupMount, name: string): boolean => options.split(',').includes(name);

/** `membership` is the text of /proc/self/cgroup, whose line for cgroup v2 names no controller. */
export function currentCgroup(mount: CgroupMount, membership: string): string {
  for (const [, controller, path = ''] of membership.matchAll(/^\d+:([^:,]*)[^:]*:(.*)$/gm)) {
    const isOfMount = controller ? hasController(mount, controller) : mount.fstype === 'cgroup2';
    if (isOfMount) return join(mount.target, relative(mount.fsroot, path));
  }
  throw new Error(`/proc/self/cgroup has no line for ${mount.target}.`);
}

function removeTree(cgroup: string): true {
  for (const entry of readdirSync(cgroup, { withFileTypes: true })) {
    if (entry.isDirectory()) removeTree(join(cgroup, entry.name));
  }
  rmdirSync(cgroup);
  return true;
}

/** Makes one in each hierarchy, and returns their folders. `stopAll` removes them. */
export function createCgroups(): string[] {
  const membership = readFileSync('/proc/self/cgroup', 'utf8');
  return cgroupMounts().map((mount) => {
    const parent = currentCgroup(mount, membership);
    const cgroup = join(parent, `slipway-node-${process.pid}`);
    mkdirSync(cgroup);
    // The kernel refuses until the last container's process has gone.
    stoppable(() => until(`the removal of ${cgroup}`, () => removeTree(cgroup), 20).catch(console.error));
    if (hasController(mount, 'cpu')) writeFileSync(join(cgroup, 'cpu.shares'), `${CPU_SHARES}`);
    if (hasController(mount, 'cpuset')) {
      // A new cpuset is empty, and no process may join an empty one.
      for (const file of ['cpuset.cpus', 'cpuset.mems']) {
        writeFileSync(join(cgroup, file), readFileSync(join(parent, file)));
      }
    }
    return cgroup;
  });
}
