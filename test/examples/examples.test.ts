import { execFile, spawn } from 'node:child_process';
import { createHash, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { Tollgate } from 'tollgate-uploads/client';
import { describe, expect, onTestFinished, test } from 'vitest';
import { grantAllowance } from '../../examples/monthly-allowance/grant.ts';
import stlSettings from '../../examples/stl-worker/settings.json' with { type: 'json' };
import wavSettings from '../../examples/wav-worker/settings.json' with { type: 'json' };
import { CLI_FILE } from '../../localstack/embedded/runner/package-files.ts';
import { useOperatorHarness } from '../cli/operator/fixture.ts';
import { hasProgram } from '../support/servers.ts';
import { encodeAsciiStl, encodeBinaryStl, tetrahedron } from './meshes.ts';

const harness = useOperatorHarness({
  kinds: { mesh: stlSettings.kinds.default, audio: wavSettings.kinds.default, text: { price: 2 } },
});

function startProcess([program, ...args]: string[], env: object) {
  const child = spawn(program, args, { env: { PATH: process.env.PATH, ...env }, stdio: ['ignore', 'pipe', 'inherit'] });
  const closed = once(child, 'close');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await closed;
  });
  return child;
}

async function startWorker(command: string[], KIND?: string) {
  const { key } = await harness.admin.createKey({ role: 'worker' });
  return startProcess(command, { TOLLGATE_URL: harness.stack.url, TOLLGATE_KEY: key, KIND });
}

function submitOrder(kind: string, files: Record<string, Buffer>) {
  const uploads = Object.entries(files).map(([name, data]) => ({ name, data }));
  return harness.admin.submit({ accountId: 'demo', kind, files: uploads, maxPrice: 100 });
}

async function fetchResultFile(orderId: string, name: string) {
  const { status, results } = await harness.admin.waitFor(orderId);
  expect({ status, results }).toMatchObject({ status: 'COMPLETED', results: [{ name }] });
  return (await fetch((await harness.admin.getDownload(orderId, results[0].id)).url)).json();
}

async function expectRejection(submission: Promise<unknown>, reason: string) {
  const { code, orderId } = await submission.catch((error) => error);
  expect(code).toBe('files_rejected');
  expect(await harness.admin.getOrder(orderId)).toMatchObject({
    status: 'WAITING',
    inspection: { rejected: [{ reason }] },
  });
}

/** Mono, 16-bit and 4 kHz, with one sample at half of full scale. */
function encodeWav(seconds: number) {
  const samples = Buffer.alloc(seconds * 8000);
  samples.writeInt16LE(-(2 ** 14), 8000);
  const header = Buffer.from('RIFF....WAVEfmt ....................data....', 'latin1');
  const fields = {
    4: 36 + samples.length,
    16: 16,
    20: 0x1_0001,
    24: 4000,
    28: 8000,
    32: 0x10_0002,
    40: samples.length,
  };
  for (const [offset, value] of Object.entries(fields)) header.writeUInt32LE(value, Number(offset));
  return Buffer.concat([header, samples]);
}

test('the STL worker rejects an invalid mesh, prices by triangles, measures, and exits on SIGTERM', async () => {
  const worker = await startWorker([process.execPath, 'examples/stl-worker/worker.ts'], 'mesh');
  const [order] = await Promise.all([
    submitOrder('mesh', {
      'binary.stl': encodeBinaryStl(tetrahedron),
      'ascii.stl': encodeAsciiStl(tetrahedron),
      'many.stl': encodeBinaryStl(Array(250).fill(tetrahedron).flat()),
    }),
    expectRejection(
      submitOrder('mesh', { 'truncated.stl': encodeBinaryStl(tetrahedron).subarray(0, -1) }),
      'The file is not an STL file, or is truncated.',
    ),
  ]);
  const { price, pricePerUnit } = stlSettings.kinds.default;
  expect(order).toMatchObject({ units: 2, charged: price + 2 * pricePerUnit });
  const measurements = {
    triangles: 4,
    bounds: { min: [1, 1, 1], max: [7, 7, 7] },
    area: expect.closeTo(54 + 18 * Math.sqrt(3)),
    volume: expect.closeTo(36),
  };
  expect(await fetchResultFile(order.id, 'report.json')).toMatchObject([
    { name: 'binary.stl', ...measurements },
    { name: 'ascii.stl', ...measurements },
    { name: 'many.stl', triangles: 1000 },
  ]);
  worker.kill('SIGTERM');
  expect(await once(worker, 'exit')).toEqual([0, null]);
});

test('the WAV worker rejects a truncated recording, and charges by the started minute', async () => {
  await startWorker([process.execPath, 'examples/wav-worker/worker.ts'], 'audio');
  const [order] = await Promise.all([
    submitOrder('audio', { 'talk.wav': encodeWav(61) }),
    expectRejection(submitOrder('audio', { 'cut.wav': encodeWav(2).subarray(0, -1) }), 'The file is truncated.'),
  ]);
  const { price, pricePerUnit } = wavSettings.kinds.default;
  expect(order).toMatchObject({ units: 2, charged: price + 2 * pricePerUnit });
  const [{ peaks }] = await fetchResultFile(order.id, 'waveforms.json');
  expect(peaks).toEqual([0, 0.5, ...Array(59).fill(0)]);
});

test.runIf(hasProgram('python3'))('the Python worker uploads a report, and fails invalid input', async () => {
  const text = Buffer.from('one\ntwo\n');
  const valid = await submitOrder('text', { 'über.txt': text });
  const invalid = await submitOrder('text', { 'empty.txt': Buffer.alloc(0) });
  const command = ['work', '--kind', 'text', '--', 'python3', 'examples/python-worker/worker.py'];
  await startWorker([process.execPath, CLI_FILE, ...command]);
  expect(await fetchResultFile(valid.id, 'report.json')).toEqual([
    { name: 'über.txt', sha256: createHash('sha256').update(text).digest('hex'), lines: 2 },
  ]);
  expect(await harness.admin.waitFor(invalid.id)).toMatchObject({
    status: 'FAILED',
    reason: 'empty.txt is empty.',
    refunded: 2,
  });
});

describe('the monthly allowance', () => {
  test('is granted once per account and month, and expires at the end of the month', async () => {
    // The built SDK, as in the example: `hasCode` recognises only its own copy of `TollgateError`.
    const tollgate = new Tollgate({ url: harness.stack.url, key: harness.stack.adminKey });
    const grant = (accountId: string, amount: number, time: string) =>
      grantAllowance(tollgate, accountId, amount, new Date(time));
    for (const accountId of ['first', 'second']) {
      await harness.admin.putAccount(accountId);
      await Promise.all([1, 2, 3].map(() => grant(accountId, 100, '2099-12-01T00:00:00Z')));
      await grant(accountId, 200, '2099-12-31T23:59:59Z');
      await grant(accountId, 200, '2100-01-31T00:00:00Z');
      expect((await harness.admin.getAccount(accountId)).expiringCredits).toEqual([
        { amount: 100, expiresAt: '2100-01-01T00:00:00.000Z' },
        { amount: 200, expiresAt: '2100-02-01T00:00:00.000Z' },
      ]);
    }
  });

  test('continues after an account that fails, and exits 1', async () => {
    await harness.admin.putAccount('subscriber');
    const env = { TOLLGATE_URL: harness.stack.url, TOLLGATE_KEY: harness.stack.adminKey, ALLOWANCE: '7' };
    const args = ['examples/monthly-allowance/grant.ts', 'absent', 'subscriber'];
    await expect(promisify(execFile)(process.execPath, args, { env })).rejects.toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^absent: /),
    });
    expect((await harness.admin.listLedger('subscriber')).items.at(-1)).toMatchObject({ type: 'grant', amount: 7 });
  });
});

describe('the payment webhook', () => {
  const SECRET = 'whsec_test';
  const paid = { id: 'cs_1', client_reference_id: 'buyer', payment_status: 'paid', currency: 'usd', amount_total: 500 };

  test('credits each signed payment once, and nothing else', async () => {
    const env = {
      TOLLGATE_URL: harness.stack.url,
      TOLLGATE_KEY: harness.stack.adminKey,
      PAYMENT_SECRET: SECRET,
      PORT: '0',
    };
    const [line] = await once(
      startProcess([process.execPath, 'examples/payment-webhook/server.ts'], env).stdout,
      'data',
    );
    const [url] = /http:\S+/.exec(String(line));
    async function sendEvent(
      object: object,
      { type = 'checkout.session.completed', secret = SECRET, ageSeconds = 0 } = {},
    ) {
      const body = JSON.stringify({ type, data: { object } });
      const seconds = Math.floor(Date.now() / 1000) - ageSeconds;
      const signature = createHmac('sha256', secret).update(`${seconds}.${body}`).digest('hex');
      const headers = { 'stripe-signature': `t=${seconds},v1=${'0'.repeat(64)},v1=${signature}` };
      return (await fetch(url, { method: 'POST', headers, body })).status;
    }

    const repeats = [
      sendEvent(paid),
      sendEvent(paid),
      sendEvent(paid, { type: 'checkout.session.async_payment_succeeded' }),
    ];
    expect(await Promise.all(repeats)).toEqual([204, 204, 204]);
    const next = { ...paid, id: 'cs_2', amount_total: 100 };
    expect(await sendEvent(next, { secret: 'wrong' })).toBe(400);
    expect(await sendEvent(next, { ageSeconds: 3600 })).toBe(400);
    expect(await sendEvent({ ...next, payment_status: 'unpaid' })).toBe(204);
    expect(await sendEvent({ ...next, currency: 'jpy' })).toBe(500);
    expect((await harness.admin.getAccount('buyer')).balance).toBe(10);
    expect(await sendEvent(next)).toBe(204);
    expect((await harness.admin.getAccount('buyer')).balance).toBe(12);
  });
});
