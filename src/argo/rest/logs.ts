import type { Pod } from '../../domain/common/cluster.js';
import { hasCode } from '../../net/errors.js';
import type { ContainerLogs, RunLog } from '../crash-logs.js';
import { appRoute, type ArgoApi } from './api.js';

/** Go's zero time, which marks an entry that holds an error from Kubernetes instead of a line of the log. */
const NO_TIME = '0001-01-01T00:00:00Z';
/** What Argo CD makes of the kubelet's "unable to retrieve container logs", which it takes for a line of the log. */
const NOT_A_LOG_LINE = 'parsing time';

interface LogEntry {
  content?: string;
  timeStampStr?: string;
  /** Marks the end, and is no line of the log. */
  last?: boolean;
}

/** A container's logs, from Argo CD's REST API. */
export function containerLogs(
  api: ArgoApi,
  app: string,
  pod: Pod,
  container: string,
  tailLines: number,
): ContainerLogs {
  const { namespace, name } = pod.metadata;
  return {
    async readLog(run, signal) {
      const query = { namespace, podName: name, container, tailLines, previous: run === 'previous' };
      try {
        return parseEntries(await api.collectStream<LogEntry>(appRoute(app, '/logs', query), { signal }), name);
      } catch (error) {
        const isRemoved = hasCode(error, 500) && error.message.includes(NOT_A_LOG_LINE);
        if (isRemoved) return { kind: 'missing', why: 'The kubelet has no log: the container has been removed.' };
        throw error;
      }
    },

    async readPod(signal) {
      const route = appRoute(app, '/resource', {
        group: '',
        version: 'v1',
        kind: 'Pod',
        namespace,
        resourceName: name,
      });
      const { manifest } = await api.call<{ manifest: string }>(route, { signal });
      return JSON.parse(manifest) as Pod;
    },
  };
}

function parseEntries(entries: LogEntry[], pod: string): RunLog {
  // Even an empty log has its `last` entry.
  if (entries.length === 0) return { kind: 'missing', why: `Argo CD's resource tree does not have the pod ${pod}.` };
  const failure = entries.find(({ timeStampStr }) => timeStampStr === NO_TIME);
  if (failure) return { kind: 'missing', why: `Argo CD got no log from Kubernetes: ${failure.content}` };
  return { kind: 'lines', lines: entries.filter(({ last }) => !last).map(({ content = '' }) => content) };
}
