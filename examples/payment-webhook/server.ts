import { createHmac, timingSafeEqual } from 'node:crypto';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { Tollgate } from 'tollgate-uploads/client';

const { TOLLGATE_URL: url, TOLLGATE_KEY: key, PAYMENT_SECRET: secret = '', PORT = '4790' } = process.env;
if (!url || !key || !secret) throw new Error('Set TOLLGATE_URL, TOLLGATE_KEY (an admin key) and PAYMENT_SECRET.');

const CURRENCY = 'usd';
const CENTS_PER_CREDIT = 50;
const PAYMENT_EVENTS = ['checkout.session.completed', 'checkout.session.async_payment_succeeded'];
const TOLERANCE_SECONDS = 300;
const MAX_BODY_BYTES = 2 ** 20;
const tollgate = new Tollgate({ url, key });

interface Checkout {
  id: string;
  /** Set to the Tollgate account's id when the checkout is opened. */
  client_reference_id: string | null;
  payment_status: string;
  currency: string;
  amount_total: number;
}

/** The header has the form `t=SECONDS,v1=HEX`, with several `v1` values during secret rotation. */
function hasValidSignature(body: Buffer, header: string): boolean {
  const timestampSeconds = /\bt=(\d+)/.exec(header)?.[1];
  const isFresh = Math.abs(Date.now() / 1000 - Number(timestampSeconds)) <= TOLERANCE_SECONDS;
  const expected = createHmac('sha256', secret).update(`${timestampSeconds}.`).update(body).digest();
  const signatures = header.match(/(?<=\bv1=)[0-9a-f]{64}/g) ?? [];
  return isFresh && signatures.some((hex) => timingSafeEqual(Buffer.from(hex, 'hex'), expected));
}

async function creditPayment({
  id,
  client_reference_id: accountId,
  currency,
  amount_total: cents,
}: Checkout): Promise<void> {
  const amount = cents / CENTS_PER_CREDIT;
  if (!accountId || currency !== CURRENCY || !Number.isInteger(amount)) {
    throw new Error(
      `Payment ${id} needs a client_reference_id and a multiple of ${CENTS_PER_CREDIT} ${CURRENCY} cents, got ${accountId} and ${cents} ${currency}.`,
    );
  }
  await tollgate.putAccount(accountId);
  // The key is the payment id, because one payment can produce several events, each delivered more than once.
  await tollgate.addCredits(accountId, { amount, note: `Payment ${id}`, idempotencyKey: `payment:${id}` });
}

async function handleRequest(request: IncomingMessage): Promise<number> {
  if (request.method !== 'POST') return 405;
  if (!(Number(request.headers['content-length']) <= MAX_BODY_BYTES)) return 413;
  const body = await buffer(request);
  if (!hasValidSignature(body, String(request.headers['stripe-signature']))) return 400;
  const { type, data }: { type: string; data: { object: Checkout } } = JSON.parse(body.toString());
  if (PAYMENT_EVENTS.includes(type) && data.object.payment_status === 'paid') await creditPayment(data.object);
  return 204;
}

const server = createServer(async (request, response) => {
  // A 500 makes the provider retry the event, so no payment is silently dropped.
  const status = await handleRequest(request).catch((error: unknown) => {
    console.error(String(error));
    return 500;
  });
  response.writeHead(status).end();
}).listen(Number(PORT), '127.0.0.1', () => {
  console.log(`Listening on http://127.0.0.1:${(server.address() as AddressInfo).port}`);
});
