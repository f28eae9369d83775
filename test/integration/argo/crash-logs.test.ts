// A stand-in for the kubelet behind the API server and behind Argo CD, which answers as their sources do.
import assert from 'node:assert/strict';
import type { ServerResponse } from 'node:http';
import { createArgoCd } from '../../../src/argo/connect.js';
import type { ArgoCd } from '../../../src/argo/types.js';
import { connectKube } from '../../../src/kube/client.js';
import { concurrently } from '../../support/concurrently.js';
import { recordingLog } from '../../support/samples.js';
import { kubeconfigFile, serve } from '../kube/servers.js';

type Transport = ArgoCd['transport'];
type Answer = string[] | 'removed' | 'never-ran' | 'forbidden' | 'not-in-tree' | 'no-answer';
interface Container {
  state: 'running' | 'terminated' | 'waiting';
  current: Answer;
  previous: Answer;
}

const CRASH = ['starting', '', 'fatal: cannot go on'];
const TIME = '2026-01-01T00:00:00.123456789Z';
const NEVER_RAN = 'previous terminated container "app" in pod "web" not found';

const RUNNING: Container = { state: 'running', current: ['starting'], previous: CRASH };
const TERMINATED: Container = { state: 'terminated', current: CRASH, previous: 'removed' };
const WAITING: Container = { state: 'waiting', current: CRASH, previous: CRASH };
const always = (answer: Answer): Container => ({ state: 'terminated', current: answer, previous: answer });

function json(response: ServerResponse, code: number, ...lines: object[]): void {
  response.writeHead(code, { 'content-type': 'application/json' });
  response.end(lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
}

function answerAsKubernetes(response: ServerResponse, answer: Answer, { searchParams }: URL): void {
  if (answer === 'never-ran') return json(response, 400, { message: NEVER_RAN });
  if (answer === 'forbidden') return json(response, 403, { message: 'permission denied' });
  response.setHeader('content-type', 'text/plain');
  if (!Array.isArray(answer)) return void response.end('unable to retrieve container logs for containerd://1f');
  const prefix = searchParams.get('timestamps') === 'true' ? `${TIME} ` : '';
  response.end(answer.map((line) => `${prefix}${line}\n`).join(''));
}

function answerAsArgoCd(response: ServerResponse, answer: Answer): void {
  const entry = (content: string, timeStampStr = TIME, last = false) => ({ result: { content, timeStampStr, last } });
  const failure = (http_code: number, message: string) => json(response, http_code, { error: { http_code, message } });
  const end = entry('', TIME, true);
  if (answer === 'never-ran') return json(response, 200, entry(NEVER_RAN, '0001-01-01T00:00:00Z'), end);
  if (answer === 'forbidden') return failure(403, 'permission denied');
  if (answer === 'not-in-tree') return json(response, 200);
  if (!Array.isArray(answer)) return failure(500, 'parsing time "unable" as "2006-01-02T15:04:05.999999999Z07:00"');
  json(response, 200, ...answer.map((line) => entry(line)), end);
}

/** Each request for a log finds the container in the next of `states`, and the last one stays. */
async function logsOf(transport: Transport, states: Container[], lines = 20): Promise<string[]> {
  const upcoming = [...states];
  let container = upcoming[0]!;
  const podNow = () => ({
    metadata: { name: 'web', namespace: 'shop' },
    status: { containerStatuses: [{ name: 'app', state: { [container.state]: {} } }] },
  });
  const server = await serve((request, response) => {
    const url = new URL(request.url!, 'http://server');
    if (url.pathname.endsWith('/pods')) return json(response, 200, { metadata: {}, items: [podNow()] });
    if (url.pathname.endsWith('/resource')) return json(response, 200, { manifest: JSON.stringify(podNow()) });
    container = upcoming.shift() ?? container;
    const answer = url.searchParams.get('previous') === 'true' ? container.previous : container.current;
    if (answer === 'no-answer') return;
    if (transport === 'api') answerAsArgoCd(response, answer);
    else answerAsKubernetes(response, answer, url);
  });
  const argo = createArgoCd({
    namespace: 'argocd',
    api: transport === 'api' ? { url: server, token: async () => 'token', skipTlsVerify: false } : undefined,
    kube: () => connectKube({ kubeconfig: kubeconfigFile({ server }) }),
    log: recordingLog(),
  });
  return argo.podLogs({ metadata: { name: 'web', namespace: 'argocd' }, spec: {} }, podNow(), 'app', lines);
}

describe("a crashed container's logs", () => {
  const found: [string, Container[], string[]][] = [
    ['while it runs again', [RUNNING], CRASH],
    ['while it waits to restart', [WAITING], CRASH],
    ['once the run before has been removed', [TERMINATED], CRASH],
    ['after its only run', [{ ...TERMINATED, previous: 'never-ran' }], CRASH],
    ['when it restarts between two requests', [TERMINATED, RUNNING], CRASH],
    ["while the kubelet's status names only removed runs", [...Array(4).fill(always('removed')), TERMINATED], CRASH],
    ['are empty if it printed nothing', [always([])], []],
  ];
  const failures: [string, Container[], RegExp][] = [
    ['are not those of a later run', [{ ...RUNNING, previous: 'removed' }], /The kubelet has no log/],
    ['say that every run has been removed', [always('removed')], /The kubelet has no log/],
    ['say that the right is missing', [always('forbidden'), WAITING], /403.*permission denied/],
    ['give up on a server that does not answer', [always('no-answer')], /did not come within/],
  ];
  const cases: Record<string, () => Promise<void>> = {
    'say that Argo CD does not know the pod': () => assert.rejects(logsOf('api', [always('not-in-tree')]), /tree/),
    'are no more than were asked for': async () => assert.deepEqual(await logsOf('api', [WAITING], 1), CRASH.slice(-1)),
  };
  for (const transport of ['kubernetes', 'api'] as const) {
    for (const [name, states, lines] of found)
      cases[`${name} (${transport})`] = async () => assert.deepEqual(await logsOf(transport, states), lines);
    for (const [name, states, message] of failures)
      cases[`${name} (${transport})`] = () => assert.rejects(logsOf(transport, states), { name: 'Outage', message });
  }
  concurrently(cases, { atOnce: 6 });
});
