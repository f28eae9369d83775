// Runs out of room and gets it back, and prints what the probes said at each step. Its parent has made the room small.
import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { openLedger } from '../../../src/ledger/open.js';
import { createStorageCheck } from '../../../src/worker/storage.js';
import { recordingLog, sampleResult } from '../../support/samples.js';

const { DIRECTORY: directory, LIMIT: limit } = process.env;
const mirrors = `${directory}/mirrors`;
const ledger = openLedger({ directory, log: recordingLog() });
const limitFileSize = (size) => execFileSync('prlimit', [`--pid=${process.pid}`, `--fsize=${size}:`]);

function fill(folder) {
  if (limit === 'file-size') return limitFileSize(1024);
  try {
    writeFileSync(`${folder}/ballast`, Buffer.alloc(16 * 1024 * 1024));
  } catch (error) {
    if (error.code !== 'ENOSPC') throw error;
  }
}
const free = (folder) => (limit === 'file-size' ? limitFileSize('unlimited') : rmSync(`${folder}/ballast`));

let saves = 0;
async function state() {
  // A new check, since one reuses its answer for a second.
  const reason = await createStorageCheck(ledger, [directory, mirrors])();
  const saved = await ledger.save(sampleResult({ id: `r${saves++}` })).catch(() => false);
  return { reason, saved };
}

mkdirSync(mirrors, { recursive: true });
const states = [await state()];
for (const folder of [directory, mirrors]) {
  fill(folder);
  states.push(await state());
  free(folder);
  states.push(await state());
}
console.log(JSON.stringify(states));
