#!/usr/bin/env node
// A KRM function: one Deployment and one Service for each Composition. docs/synthesis.md shows how to install it.

interface ResourceList {
  items: { metadata: { annotations: Record<string, string> }; data?: Record<string, string> }[];
  functionConfig: {
    metadata: { name: string };
    spec: { values?: { image?: string; replicas?: number; port?: number } };
  };
}

interface Output {
  items: object[];
  results?: { severity: 'error' | 'warning'; message: string }[];
}

function synthesize({ items, functionConfig }: ResourceList, sidecarImage?: string): Output {
  const { name } = functionConfig.metadata;
  const { image, replicas = 2, port = 8080 } = functionConfig.spec.values ?? {};
  if (!image) return { items: [], results: [{ severity: 'error', message: 'Set spec.values.image.' }] };

  const settings = items.find(({ metadata }) => metadata.annotations['slipway/input-key'] === 'settings');
  const env = Object.entries(settings?.data ?? {}).map(([key, value]) => ({ name: key, value }));
  const labels = { 'app.kubernetes.io/name': name };
  const containers = [
    { name: 'app', image, env, ports: [{ containerPort: port }], readinessProbe: { tcpSocket: { port } } },
    ...(sidecarImage ? [{ name: 'proxy', image: sidecarImage }] : []),
  ];
  const deployment = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, labels },
    spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
  };
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, labels },
    spec: { selector: labels, ports: [{ port: 80, targetPort: port }] },
  };
  return { items: [deployment, service] };
}

let input = '';
process.stdin.setEncoding('utf8');
process.stdin.on('data', (text: string) => (input += text));
process.stdin.on('end', () => {
  const output = synthesize(JSON.parse(input) as ResourceList, process.argv[2]);
  console.log(JSON.stringify({ apiVersion: 'config.kubernetes.io/v1', kind: 'ResourceList', ...output }));
});
