import { expect, onTestFinished, test, vi } from 'vitest';
import { filterCalls, useReplicationHarness } from './fixture.ts';

/**
 * Pauses a copy at its first S3 call and runs `whilePaused`. Timers are faked only between the last DynamoDB response
 * and that call, when no request is in flight, so the SDK's timers are unaffected.
 */
function pauseCopy(harness, whilePaused: (advanceTime: (ms: number) => void) => Promise<void>) {
  onTestFinished(() => void vi.useRealTimers());
  const stop = harness.intercept(async ({ service }, send) => {
    if (service !== 's3') {
      vi.useRealTimers();
      return send().finally(() => vi.useFakeTimers({ toFake: ['setTimeout', 'setInterval'] }));
    }
    stop();
    await whilePaused((ms) => {
      harness.clock.advance(ms);
      vi.advanceTimersByTime(ms).useRealTimers();
    });
    return send();
  });
}

/** Counts the heartbeats of a copy, and the messages that a sweep sends just before it ends. */
async function measureHeartbeats(queuedSeconds: number, copyMs: number) {
  const harness = await useReplicationHarness();
  const order = await harness.uploadOrder();
  await harness.ingest();
  harness.clock.advance(queuedSeconds * 1000);
  let counts: object;
  pauseCopy(harness, async (advanceTime) => {
    const heartbeats = [];
    const stop = harness.intercept((_call, send) => heartbeats.push(send()) && heartbeats.at(-1));
    advanceTime(copyMs);
    await new Promise(setImmediate);
    await Promise.all(heartbeats).finally(stop);
    const resendCalls = filterCalls(
      await harness.recordCalls(() => harness.runSweepAfter(0)),
      'SendMessageBatch',
    ).filter(({ input }) => input.QueueUrl === harness.queues.replication.url);
    counts = { heartbeatCount: heartbeats.length, resendCount: resendCalls.length };
  });
  await harness.deliverBatch('replication');
  expect(await harness.getReplicationState(order)).toMatchObject({ status: 'REPLICATED' });
  return counts;
}

test.each([110, 600])('a long copy that queued for %i s is not requeued while it runs', async (queuedSeconds) => {
  expect(await measureHeartbeats(queuedSeconds, 15_000)).toEqual({ heartbeatCount: 1, resendCount: 0 });
});

test.each([
  { queuedSeconds: 600, copyMs: 1999 },
  { queuedSeconds: 0, copyMs: 39_000 },
])('a copy of $copyMs ms that queued for $queuedSeconds s writes no heartbeat', async ({ queuedSeconds, copyMs }) => {
  expect((await measureHeartbeats(queuedSeconds, copyMs)).heartbeatCount).toBe(0);
});

test('heartbeats continue for the duration of the copy', async () => {
  expect(await measureHeartbeats(600, 130_000)).toEqual({ heartbeatCount: 4, resendCount: 0 });
});
