import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { FunctionLog } from '../../localstack/embedded/runner/function-log.ts';
import {
  FunctionTimeoutError,
  LocalFunction,
  MAX_PAYLOAD_BYTES,
} from '../../localstack/embedded/runner/local-function.ts';
import { createTemporaryDirectory, waitUntil } from './helpers.ts';

function createFixture({ timeoutSeconds = 50, logBytes = 1_000_000 } = {}) {
  const directory = createTemporaryDirectory();
  const consoleError = vi.spyOn(console, 'error').mockImplementation(() => {});
  const log = new FunctionLog(join(directory, 'log'), logBytes);
  const bundleFile = join(import.meta.dirname, 'handler.mjs');
  const environment = { GIVEN: 'yes' };
  const target = new LocalFunction({ name: 'probe', bundleFile, timeoutSeconds, memoryMb: 128, environment, log });
  onTestFinished(async () => {
    await target.close();
    log.close();
    consoleError.mockRestore();
  });
  const invokeDescribe = () =>
    target.invoke<{ threadId: number; env: object; remainingMs: number }>({ action: 'describe' });
  return {
    target,
    invokeDescribe,
    directory,
    consoleError,
    readLog: () => readFileSync(join(directory, 'log'), 'utf8'),
  };
}

test('a function has its own environment and a deadline', async () => {
  const { env, remainingMs } = await createFixture().invokeDescribe();
  expect(env).toMatchObject({ GIVEN: 'yes', AWS_LAMBDA_FUNCTION_NAME: 'probe' });
  expect(env).not.toHaveProperty('PATH');
  expect(remainingMs).toBeGreaterThan(0);
  expect(remainingMs).toBeLessThanOrEqual(50_000);
});

test('invocations run at the same time', async () => {
  const { target } = createFixture();
  const blocked = target.invoke({ action: 'hold' });
  await target.invoke({ action: 'release' });
  expect(await blocked).toBe('released');
});

test('a thrown error fails its own invocation, is logged, and leaves the thread warm', async () => {
  const { target, invokeDescribe, readLog } = createFixture();
  const { threadId } = await invokeDescribe();
  await expect(target.invoke({ action: 'throw' })).rejects.toThrow('out of range');
  expect(readLog()).toContain('handler.mjs');
  expect((await invokeDescribe()).threadId).toBe(threadId);
});

test('a crash fails the running invocations, and the next one gets a new thread', async () => {
  const { target, invokeDescribe } = createFixture();
  const { threadId } = await invokeDescribe();
  const outcomes = await Promise.allSettled([target.invoke({ action: 'hold' }), target.invoke({ action: 'exit' })]);
  expect(outcomes.map(({ status }) => status)).toEqual(['rejected', 'rejected']);
  expect((await invokeDescribe()).threadId).not.toBe(threadId);
});

test('an infinite loop times out, and the function recovers', async () => {
  const { target, invokeDescribe } = createFixture({ timeoutSeconds: 0.5 });
  await expect(target.invoke({ action: 'spin' })).rejects.toBeInstanceOf(FunctionTimeoutError);
  expect(await waitUntil(invokeDescribe)).toHaveProperty('threadId');
});

test('a response may be at most 6 MB', async () => {
  const { target } = createFixture();
  expect(await target.invoke({ action: 'respond', bytes: MAX_PAYLOAD_BYTES - 2 })).toHaveLength(MAX_PAYLOAD_BYTES - 2);
  await expect(target.invoke({ action: 'respond', bytes: MAX_PAYLOAD_BYTES - 1 })).rejects.toThrow('6 MB');
});

test('every line is logged, and only errors are echoed to stderr', async () => {
  const { target, consoleError, readLog } = createFixture();
  const lines = ['{"level":"WARN","message":"w"}', '{"_aws":{}}', '{"level":"ERROR","message":"e"}'];
  await target.invoke({ action: 'print', lines });
  await waitUntil(() => expect(readLog()).toBe(`${lines.join('\n')}\n`));
  expect(consoleError.mock.calls).toEqual([[`probe: ${lines[2]}`]]);
});

test('the log rotates at its size limit and keeps the newest lines', async () => {
  const { target, directory, readLog } = createFixture({ logBytes: 1000 });
  await target.invoke({
    action: 'print',
    lines: Array.from({ length: 500 }, (_, index) => `line ${index}`.padEnd(49)),
  });
  await waitUntil(() => expect(readLog()).toContain('line 499'));
  expect(readdirSync(directory).map((name) => statSync(join(directory, name)).size)).toEqual([1000, 1000]);
});
