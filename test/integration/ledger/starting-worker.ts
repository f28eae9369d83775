// Waits until all its siblings have loaded, then opens the ledger and saves one rollout.
import { readdirSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { openLedger } from '../../../src/ledger/open.js';
import { recordingLog, sampleResult } from '../../support/samples.js';

const { DIRECTORY: directory = '.', DATABASE_URL: url, WORKERS: workers } = process.env;
const [id, log] = [process.argv[2], recordingLog()];
writeFileSync(`${directory}/${id}.ready`, '');
while (readdirSync(directory).filter((name) => name.endsWith('.ready')).length < Number(workers)) await sleep(1);

const ledger = openLedger({ directory, databaseUrl: url ? async () => url : undefined, log });
await ledger.save(sampleResult({ id }));
await ledger.close();
console.log(log.lines.join('\n'));
