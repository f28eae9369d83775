#!/usr/bin/env node
// A KRM function for the tests: one Deployment, with its inputs' colors as variables. It logs each start beside itself.
const { appendFileSync, existsSync, readFileSync } = process.getBuiltinModule('node:fs');

const { items, functionConfig } = JSON.parse(readFileSync(0, 'utf8'));
const { name } = functionConfig.metadata;
const { tag = process.argv[2], waitWhile } = functionConfig.spec.values ?? {};
appendFileSync(`${__dirname}/starts.log`, `${name} ${tag}\n`);
if (tag === 'broken') {
  console.error('the database is away');
  process.exit(1);
}

const labels = { app: name };
const env = items.map(({ metadata, data }) => ({ name: metadata.annotations['slipway/input-key'], value: data.color }));
const containers = [{ name: 'app', image: `registry.example.com/shop/${name}:${tag}`, env }];
const spec = {
  replicas: 1,
  selector: { matchLabels: labels },
  template: { metadata: { labels }, spec: { containers } },
};
const deployment = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name }, spec };

(function finish() {
  if (waitWhile && existsSync(waitWhile)) setTimeout(finish, 100);
  else console.log(JSON.stringify({ kind: 'ResourceList', items: [deployment] }));
})();
