import type { Pod } from '../../domain/common/cluster.js';
import type { Kube } from '../../kube/client.js';
import { resourcePath } from '../../kube/paths.js';
import { hasCode } from '../../net/errors.js';
import type { ContainerLogs, RunLog } from '../crash-logs.js';
import { WATCHED_KINDS } from '../workloads.js';

const MAX_LOG_BYTES = 2 ** 20;
const TIMESTAMP = /^\d{4}-\d\d-\d\dT\S+ /;

/** A container's logs, from the Kubernetes API. */
export function containerLogs(kube: Kube, pod: Pod, container: string, tailLines: number): ContainerLogs {
  const { namespace = 'default', name } = pod.metadata;
  return {
    async readLog(run, signal) {
      const options = { tailLines, previous: run === 'previous', timestamps: true, limitBytes: MAX_LOG_BYTES };
      try {
        return parseLog(await kube.podLog({ namespace, name, container, ...options }, signal));
      } catch (error) {
        // The container has had no such run.
        if (hasCode(error, 400)) return { kind: 'missing', why: error.message };
        throw error;
      }
    },

    // A list, because slipway's role has no `get` on pods.
    async readPod(signal) {
      const query = { fieldSelector: `metadata.name=${name}` };
      const { items } = await kube.list<Pod>(resourcePath(WATCHED_KINDS.Pod, namespace), { query, signal });
      return items[0];
    },
  };
}

/** For a removed run the kubelet answers 200, with its error as the log. Only the container's lines have a timestamp. */
function parseLog(text: string): RunLog {
  const lines = text.split(/\r?\n/).filter((line) => TIMESTAMP.test(line));
  if (text && lines.length === 0)
    return { kind: 'missing', why: `The kubelet has no log: ${text.trim().slice(0, 300)}` };
  return { kind: 'lines', lines: lines.map((line) => line.replace(TIMESTAMP, '')) };
}
