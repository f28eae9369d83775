import assert from 'node:assert/strict';
import { Topology } from '../../../src/argo/kubernetes/topology.js';
import { workloadRefs } from '../../../src/argo/workloads.js';
import type { WorkloadKind, WorkloadObject } from '../../../src/domain/common/cluster.js';

function object(name: string, owner?: [WorkloadKind, string, string?]): WorkloadObject {
  const ownerReferences = owner && [{ kind: owner[0], name: owner[1], uid: owner[2] ?? owner[1] }];
  return { metadata: { name, namespace: 'shop', uid: name, ownerReferences } };
}

describe('Topology', () => {
  const WEB = 'Deployment/shop/web';
  const pod = object('web-1-a', ['ReplicaSet', 'web-1']);
  let topology: Topology;
  const touched = (kind: WorkloadKind, changed: WorkloadObject, exists = true) => [
    ...topology.apply(kind, changed, exists),
  ];

  beforeEach(() => {
    topology = new Topology();
    topology.claim('web', [WEB]);
    topology.claim('other', ['Deployment/shop/other']);
    touched('Deployment', object('web'));
  });

  it('finds a pod that came before its ReplicaSet', () => {
    assert.deepEqual(
      [touched('Pod', pod), touched('ReplicaSet', object('web-1', ['Deployment', 'web']))],
      [[], ['web']],
    );
    assert.deepEqual(topology.podsOf(WEB), [pod]);
  });

  it('tells only the app that a pod belongs to, also when the pod is disowned or deleted', () => {
    touched('ReplicaSet', object('web-1', ['Deployment', 'web']));
    assert.deepEqual(
      [touched('Pod', pod), touched('Pod', object('web-1-a')), topology.podsOf(WEB)],
      [['web'], ['web'], []],
    );
    assert.deepEqual([touched('Pod', pod), touched('Pod', pod, false), topology.podsOf(WEB)], [['web'], ['web'], []]);
  });

  it('leaves out the pods of an earlier workload of the same name', () => {
    touched('ReplicaSet', object('web-1', ['Deployment', 'web', 'an-earlier-uid']));
    touched('Pod', pod);
    assert.deepEqual(topology.podsOf(WEB), []);
  });

  it("tells a Rollout's app when the template that it borrows changes", () => {
    topology.claim('canary', ['Rollout/shop/canary']);
    touched('Rollout', { ...object('canary'), spec: { workloadRef: { kind: 'Deployment', name: 'web' } } });
    assert.deepEqual(touched('Deployment', object('web')), ['web', 'canary']);
  });

  it('forgets what an app no longer claims', () => {
    topology.claim('web', []);
    assert.deepEqual(touched('Deployment', object('web')), []);
  });

  it('survives a cycle of owners', () => {
    assert.deepEqual(
      [touched('Deployment', object('web', ['Deployment', 'web'])), topology.podsOf(WEB)],
      [['web'], []],
    );
  });
});

describe('workloadRefs', () => {
  it("takes workloads and the last operation's hooks, once each, and no lookalike", () => {
    const ref = (group: string, kind: string, name: string) => ({ group, kind, name, namespace: 'shop' });
    const [web, job] = [ref('apps', 'Deployment', 'web'), ref('batch', 'Job', 'migrate')];
    const resources = [web, job, ref('apps.kruise.io', 'StatefulSet', 'db'), ref('', 'Service', 'web')];
    const syncResult = { resources: [{ ...job, hookType: 'PreSync' }, ref('apps', 'Deployment', 'pruned')] };
    const status = { resources, operationState: { phase: 'Running' as const, syncResult } };
    assert.deepEqual(workloadRefs({ metadata: { name: 'a', namespace: 'argocd' }, spec: {}, status }), [
      { key: 'Deployment/shop/web', kind: 'Deployment', hook: false },
      { key: 'Deployment/shop/web-primary', kind: 'Deployment', hook: false, mayBePrimary: true },
      { key: 'Job/shop/migrate', kind: 'Job', hook: true },
    ]);
  });
});
