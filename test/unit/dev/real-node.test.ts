import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { type CgroupMount, currentCgroup } from '../../../dev/rig/real-node/cgroups.js';
import { DEBIAN, type Machine, obstacles } from '../../../dev/rig/real-node/prerequisites.js';

describe("the real node's prerequisites", () => {
  const fit: Machine = { isRoot: true, hasCgroupV1: true, missingPackages: [], paths: ['/tmp', '/running'] };
  it('hold on a fit machine', () => assert.deepEqual(obstacles(fit), []));

  const cases: [string, Partial<Machine>, RegExp][] = [
    ['root', { isRoot: false, namespaceError: 'Operation not permitted' }, /needs root.*sudo/],
    ['namespaces', { namespaceError: 'Operation not permitted' }, /Operation not permitted.*privileged/],
    ['cgroup v1', { hasCgroupV1: false }, /v2 is not supported.*unified_cgroup_hierarchy=0/],
    ['packages', { missingPackages: ['runc', 'gcc'] }, /apt-get install .*runc gcc/],
    ['files that the node can see', { paths: ['/var/lib/ci/kubelet'] }, /hides \/var\/lib,.*SLIPWAY_TOOLS/],
  ];
  for (const [lack, change, advice] of cases) {
    it(`name the way out, without ${lack}`, () => {
      const [only = '', ...others] = obstacles({ ...fit, ...change });
      assert.match(only, advice);
      assert.deepEqual(others, []);
    });
  }

  it('are installed by .ci/run', () => {
    const script = readFileSync(new URL('../../../.ci/run', import.meta.url), 'utf8');
    for (const [name, file] of Object.entries(DEBIAN)) assert.ok(script.includes(`\nneed ${name} ${file}\n`), name);
  });
});

describe("the parent of the real node's cgroup", () => {
  const membership = '3:name=systemd:/user.slice\n2:cpuset:/\n1:cpu,cpuacct:/docker/abc/job\n0::/session:1\n';
  const cases: [Partial<CgroupMount>, string][] = [
    [{ options: 'rw,name=systemd' }, '/cgroup/user.slice'],
    [{ options: 'rw,cpuset' }, '/cgroup'],
    [{ options: 'rw,cpu,cpuacct', fsroot: '/docker/abc' }, '/cgroup/job'],
    [{ fstype: 'cgroup2' }, '/cgroup/session:1'],
  ];
  for (const [change, folder] of cases) {
    it(`is ${folder} for ${JSON.stringify(change)}`, () => {
      const mount: CgroupMount = { target: '/cgroup', fstype: 'cgroup', options: 'rw', fsroot: '/', ...change };
      assert.equal(currentCgroup(mount, membership), folder);
    });
  }
});
