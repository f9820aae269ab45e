import { setImmediate } from 'node:timers/promises';
import { expect } from 'vitest';
import type { ResumeStore, TollgateError } from '../../client/node/index.ts';
import { type Harness, POLL_OPTIONS } from './fixture.ts';

export const createFile = (name: string, content = name, lastModified = 1) =>
  new File([content], name, { lastModified });

export const getRejection = (promise: Promise<unknown>): Promise<TollgateError> =>
  promise.then(
    (value) => expect.unreachable(`Expected a rejection, got ${JSON.stringify(value)}`),
    (error) => error,
  );

/** Every operation yields to the event loop first, as a database or IndexedDB would. */
export function createAsyncStore(values = new Map<string, string>()): ResumeStore {
  return {
    get: (name) => setImmediate().then(() => values.get(name)),
    set: (name, value) => setImmediate().then(() => values.set(name, value)),
    delete: (name) => setImmediate().then(() => values.delete(name)),
  };
}

export function createSubmissionHelpers(harness: Harness) {
  return {
    /** Expects the 402 of an account with no credit, and returns the order's id. */
    async expectUnpaid(submitted: Promise<unknown>) {
      const error = await getRejection(submitted);
      expect(error).toMatchObject({ code: 'insufficient_credit', orderId: expect.any(String) });
      return error.orderId;
    },

    /** The server charges the order, but the client gets an error. Returns the order's id. */
    async loseConfirmResponse(submit: () => Promise<unknown>) {
      harness.proxy.rules.push(async ({ name, path }) => {
        if (name !== 'confirmOrder') return undefined;
        await harness.admin.confirmOrder(path.split('/').at(-2));
        return { status: 418 };
      });
      const { orderId } = await getRejection(submit());
      harness.proxy.reset();
      return orderId;
    },

    /** Holds the next request of this name at the proxy until `release` is called. */
    holdRequest(requestName: string) {
      const [arrived, released] = [Promise.withResolvers<void>(), Promise.withResolvers<undefined>()];
      let isHeld = false;
      harness.proxy.rules.push(({ name }) => {
        if (name !== requestName || isHeld) return undefined;
        isHeld = true;
        arrived.resolve();
        return released.promise;
      });
      return { arrived: arrived.promise, release: () => released.resolve(undefined) };
    },

    /** Expects the account's orders to have these statuses, oldest first. */
    async expectStatuses(...statuses: string[]) {
      const listStatuses = async () => (await harness.listOrders()).map(({ status }) => status).toReversed();
      await expect.poll(listStatuses, POLL_OPTIONS).toEqual(statuses);
    },
  };
}
