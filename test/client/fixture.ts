import { createCipheriv, randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, inject } from 'vitest';
import { Tollgate, type TollgateOptions } from '../../client/node/index.ts';
import { getPartSize } from '../../contract/limits.ts';
import type { SettingsInput } from '../../contract/settings.ts';
import { hashSha256 } from '../support/bytes.ts';
import { type FaultProxy, type RecordedRequest, startFaultProxy } from '../support/fault-proxy.ts';
import { type Stack, startTestStack } from '../support/stack.ts';
import { kinds } from './shared-stack.ts';

export const PART_BYTES = getPartSize(0);
export const POLL_OPTIONS = { timeout: 30_000, interval: 25 };

/** Returns deterministic pseudorandom bytes, so that no two parts are equal. */
export function generateBytes(size: number, seed = 0) {
  return createCipheriv('aes-128-ctr', Buffer.alloc(16, seed), Buffer.alloc(16)).update(Buffer.alloc(size));
}

export const listSentParts = (proxy: FaultProxy) =>
  proxy
    .filterRequests('PUT')
    .map(({ part }) => part)
    .sort();

/**
 * With `settings`, the file gets a stack of its own. Each test gets an account with 10 credits, an empty directory and a
 * proxy with no fault rules.
 */
export function useStack(settings?: () => SettingsInput) {
  const harness = {
    ...({} as { stack: Stack; proxy: FaultProxy; admin: Tollgate; accountId: string; key: string; directory: string }),
    createClient: (options: Partial<TollgateOptions> = {}) =>
      new Tollgate({ url: harness.proxy.url, key: harness.key, ...options }),
    addCredits: (amount: number) => harness.admin.addCredits(harness.accountId, { amount }),

    writeFile(name: string, bytes: Uint8Array | string) {
      const path = join(harness.directory, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, bytes);
      return path;
    },

    /** Stalls the PUTs of these parts, and resolves once another has been stored. */
    async stallParts(...parts: number[]) {
      harness.proxy.rules.push(({ part }) => (part && parts.includes(part) ? 'stall' : undefined));
      const isStored = ({ part, status }: RecordedRequest) => part && status === 200;
      await expect.poll(() => harness.proxy.filterRequests('PUT').some(isStored), POLL_OPTIONS).toBe(true);
    },

    /** Resolves once the server has responded to a request of this name that is sent from now on. */
    async waitForNextResponse(name: string) {
      const index = harness.proxy.filterRequests(name).length;
      await expect.poll(() => harness.proxy.filterRequests(name)[index]?.status, POLL_OPTIONS).toBeDefined();
    },

    async getStoredHashes(orderId: string, set = 'inputs') {
      const { items } = await harness.admin.listDownloads(orderId);
      const urls = items.filter((file) => file.set === set).map((file) => file.url as string);
      return Promise.all(urls.map(async (url) => hashSha256(new Uint8Array(await (await fetch(url)).arrayBuffer()))));
    },

    async listOrders() {
      return (await harness.admin.listOrders({ accountId: harness.accountId })).items;
    },

    async expectOneOrderChargedOnce() {
      expect(await harness.listOrders()).toMatchObject([{ status: 'PROCESSING', charged: 1 }]);
      const { items } = await harness.admin.listLedger(harness.accountId);
      expect(items.filter(({ type }) => type === 'charge')).toHaveLength(1);
    },
  };

  beforeAll(async () => {
    const sharedStack = settings ? undefined : inject('sharedStack');
    harness.stack = sharedStack ?? (await startTestStack({ settings: { kinds, ...settings?.() } }));
    harness.proxy = await startFaultProxy(harness.stack);
    harness.admin = new Tollgate({ url: harness.stack.url, key: harness.stack.adminKey });
  });

  beforeEach(async () => {
    harness.proxy.reset();
    harness.accountId = randomUUID();
    await harness.admin.putAccount(harness.accountId);
    await harness.addCredits(10);
    ({ key: harness.key } = await harness.admin.createKey({ role: 'account', accountId: harness.accountId }));
    harness.directory = mkdtempSync(join(tmpdir(), 'tollgate-client-'));
    return () => rmSync(harness.directory, { recursive: true });
  });

  afterAll(async () => {
    await harness.proxy?.close();
    await harness.stack?.stop?.();
  });

  return harness;
}

export type Harness = ReturnType<typeof useStack>;
