// Preloaded into a worker that has --expose-gc. At SIGUSR2 it appends the live heap's size in bytes to SLIPWAY_BENCH_HEAP.
const { appendFileSync } = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { getHeapCodeStatistics, getHeapStatistics, writeHeapSnapshot } = require('node:v8');

process.on('SIGUSR2', async () => {
  // What a finalizer lets go is freed by the next collection.
  for (let round = 0; round < 3; round++) await sleep(100, globalThis.gc());
  // Compiled code comes and goes by megabytes, and is no leak.
  const { used_heap_size: used } = getHeapStatistics();
  const { code_and_metadata_size: code, bytecode_and_metadata_size: bytecode } = getHeapCodeStatistics();
  const { SLIPWAY_BENCH_HEAP: file, SLIPWAY_BENCH_SNAPSHOTS: folder } = process.env;
  if (folder) writeHeapSnapshot(`${folder}/${Date.now()}.heapsnapshot`);
  appendFileSync(file, `${used - code - bytecode}\n`);
});
