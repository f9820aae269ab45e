import { connect, createServer, type Socket } from 'node:net';
import { serve } from './service.ts';

const ONE_WAY_LATENCY_MS = 20;
const BYTES_PER_MS = 25_000;
/** The send buffer, as transmission time. */
const BUFFER_MS = 20;

function forwardWithDelay(from: Socket, to: Socket): void {
  const inFlight: { arrivesAt: number; chunk?: Buffer }[] = [];
  let linkFreeAt = 0;

  function deliver(): void {
    const now = performance.now();
    to.cork();
    while (inFlight[0] && inFlight[0].arrivesAt <= now) {
      const chunk = inFlight.shift()?.chunk;
      if (chunk) to.write(chunk);
      else to.end();
    }
    to.uncork();
    if (inFlight[0]) setTimeout(deliver, Math.ceil(inFlight[0].arrivesAt - now));
    applyBackpressure();
  }

  function applyBackpressure(): void {
    if (to.writableNeedDrain || linkFreeAt - performance.now() > BUFFER_MS) from.pause();
    else from.resume();
  }

  function send(chunk?: Buffer): void {
    linkFreeAt = Math.max(linkFreeAt, performance.now()) + (chunk?.length ?? 0) / BYTES_PER_MS;
    if (inFlight.push({ arrivesAt: linkFreeAt + ONE_WAY_LATENCY_MS, chunk }) === 1) deliver();
    else applyBackpressure();
  }

  from.on('data', send).on('end', send);
  from.on('error', () => to.destroy());
  to.on('drain', applyBackpressure);
}

const socketOptions = { allowHalfOpen: true, noDelay: true, highWaterMark: 1024 * 1024 };

await serve((target: string) =>
  createServer(socketOptions, (clientSocket) => {
    const serverSocket = connect({ ...socketOptions, host: '127.0.0.1', port: Number(new URL(target).port) });
    forwardWithDelay(clientSocket, serverSocket);
    forwardWithDelay(serverSocket, clientSocket);
  }),
);
