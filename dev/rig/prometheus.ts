// A real Prometheus, and the exporter that it scrapes.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { scratchDir, stoppable } from './lifetime.js';
import { freePort, startDaemon } from './processes.js';
import { tool } from './tools.js';
import { until } from './wait.js';

export interface Prometheus {
  url: string;
  /** Exports these series too, such as `{'errors{app="shop"}': 0.4}`, and returns once they have been scraped. */
  expose(series: Record<string, number | string>): Promise<void>;
  stop(): Promise<unknown>;
}

export async function startPrometheus(): Promise<Prometheus> {
  const exposed: Record<string, number | string> = { exporter_generation: 0 };
  const exporter = createServer((_request, response) => {
    const lines = Object.entries(exposed).map(([series, value]) => `${series} ${value}\n`);
    response.writeHead(200, { 'content-type': 'text/plain; version=0.0.4' }).end(lines.join(''));
  });
  await once(exporter.listen(0, '127.0.0.1'), 'listening');
  const stopExporter = stoppable(() => exporter.close().closeAllConnections());

  const [dir, address] = [scratchDir('prometheus'), `127.0.0.1:${await freePort()}`];
  const targets = [`127.0.0.1:${(exporter.address() as AddressInfo).port}`];
  const config = {
    global: { scrape_interval: '250ms' },
    scrape_configs: [{ job_name: 'apps', static_configs: [{ targets, labels: { instance: 'exporter' } }] }],
  };
  writeFileSync(`${dir}/prometheus.yaml`, JSON.stringify(config));
  const daemon = startDaemon(
    tool('prometheus'),
    [`--config.file=${dir}/prometheus.yaml`, `--storage.tsdb.path=${dir}/data`, `--web.listen-address=${address}`],
    { logFile: `${dir}/prometheus.log` },
  );

  const url = `http://${address}`;
  async function hasScraped(generation: number): Promise<boolean> {
    const response = await fetch(`${url}/api/v1/query?query=exporter_generation>=${generation}`);
    const { data } = (await response.json()) as { data: { result: unknown[] } };
    return data.result.length > 0;
  }
  await daemon.ready(() => hasScraped(0));

  let generations = 0;
  return {
    url,
    async expose(series) {
      const generation = ++generations;
      Object.assign(exposed, series, { exporter_generation: generation });
      await until('Prometheus to scrape', () => hasScraped(generation));
    },
    stop: () => Promise.all([daemon.kill(), stopExporter()]),
  };
}
