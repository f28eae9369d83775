// Preloaded into a worker that has --expose-gc. At SIGUSR2 it appends the live heap's size in bytes to SLIPWAY_BENCH_HEAP.
const { appendFileSync } = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { writeHeapSnapshot } = require('node:v8');

process.on('SIGUSR2', async () => {
  // What a finalizer lets go is freed by the next collection.
  for (let round = 0; round < 3; round++) await sleep(100, globalThis.gc());
  const { heapUsed } = process.memoryUsage();
  const { SLIPWAY_BENCH_HEAP: file, SLIPWAY_BENCH_SNAPSHOTS: folder } = process.env;
  if (folder) writeHeapSnapshot(`${folder}/${Date.now()}.heapsnapshot`);
  appendFileSync(file, `${heapUsed}\n`);
});
