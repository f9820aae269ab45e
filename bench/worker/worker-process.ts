import { getHeapStatistics } from 'node:v8';
import { Tollgate } from '../../dist/client/node/index.mjs';

// A worker on the built SDK, at its defaults. It reports each job to the parent process.

const { TOLLGATE_URL: url = '', TOLLGATE_KEY: key = '' } = process.env;

process.on('message', () => {
  globalThis.gc?.();
  process.send?.({ heapBytes: getHeapStatistics().used_heap_size });
});

await new Tollgate({ url, key }).work({
  async handler({ order, downloadInputs }) {
    process.send?.({ orderId: order.id, startedAt: Date.now() });
    const inputs = await downloadInputs();
    return { result: inputs.length, files: [{ name: 'report.txt', data: Buffer.from(order.id) }] };
  },
});
