import { declareFile } from '../support/bytes.ts';
import { addBillingHelpers } from './billing-fixture.ts';
import { useHarness } from './fixture.ts';

/** An order of `audio` costs 2, and 3 for each minute. */
export async function createInspectionFixture({ credits = 100, kind = {}, settings = {} } = {}) {
  const audio = { price: 2, pricePerUnit: 3, unit: 'minute', inspect: true, ...kind };
  const harness = await useHarness({ settings: { kinds: { default: { price: 1 }, audio }, ...settings } });
  const [customer, worker] = [await harness.createCustomer({ credits }), await harness.createWorker()];

  async function uploadOrder(input = {}, contents = { 'a.wav': 'a' }) {
    const order = await harness.createUploadedOrder(customer, contents, { kind: 'audio', ...input });
    await harness.ingest();
    return order;
  }

  async function replaceFile(order, fileId: string) {
    const { added } = await customer.call('editFiles', order.id, {
      remove: [fileId],
      add: [declareFile('b.wav', 'b')],
    });
    await harness.put(added[0].upload, 'b');
    await harness.ingest();
    return added[0];
  }

  const claimInspection = async ({ id }, body = {}) => (await worker.call('claimInspection', id, body)).lease.token;
  return {
    ...addBillingHelpers(harness, customer),
    ...{ worker, uploadOrder, replaceFile, claimInspection },
    inspectOrder: async (order, verdict = {}) =>
      worker.call('reportInspection', order.id, { leaseToken: await claimInspection(order), ...verdict }),
    getOrder: ({ id }) => customer.call('getOrder', id),
    confirmOrder: async ({ id }, expectedVersion?: number) =>
      (await customer.try('confirmOrder', id, { expectedVersion })).body,
  };
}
