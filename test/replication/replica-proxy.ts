import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

/** A loopback proxy for signed S3 requests that can drop connections, add latency, and throttle above `capacity`. */
export async function startReplicaProxy(target = '') {
  const proxy = {
    target,
    isDisconnected: false,
    capacity: Infinity,
    delayMs: 0,
    activeCount: 0,
    peakConcurrency: 0,
    servedCount: 0,
    throttledCount: 0,
  };
  const server = createServer(async (incoming, outgoing) => {
    if (proxy.isDisconnected) return outgoing.destroy();
    if (proxy.activeCount >= proxy.capacity) {
      proxy.throttledCount++;
      return outgoing.writeHead(503).end('<Error><Code>SlowDown</Code></Error>');
    }
    proxy.servedCount++;
    proxy.peakConcurrency = Math.max(proxy.peakConcurrency, ++proxy.activeCount);
    outgoing.once('close', () => proxy.activeCount--);
    await sleep(proxy.delayMs);
    const { method, url: path, headers } = incoming;
    const upstream = request(proxy.target, { method, path, headers }, (response) =>
      response.pipe(outgoing.writeHead(response.statusCode, response.headers)),
    );
    return incoming.pipe(upstream.on('error', () => outgoing.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(proxy, { url, close: () => server.close().closeAllConnections() });
}
