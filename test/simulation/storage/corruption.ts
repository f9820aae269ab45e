import { flipBit } from './responses.ts';

/** Each maps an object's bytes to the arguments of `S3.corruptObject`. */
const CORRUPTIONS = {
  'bit rot': (bytes: Buffer) => ({ bytes: flipBit(bytes) }),
  'object lost': () => ({}),
  'object replaced': (bytes: Buffer) => ({ bytes: flipBit(bytes), changesEtag: true }),
  'object truncated': (bytes: Buffer) => ({ bytes: bytes.subarray(0, bytes.length >> 1), changesEtag: true }),
  'ETag changed': (bytes: Buffer) => ({ bytes, changesEtag: true }),
};

/** Does nothing if the object is missing or empty. */
export async function corruptObject(sim, store: 'primary' | 'replica', key: string, fault: keyof typeof CORRUPTIONS) {
  const bucket = store === 'primary' ? 'primary' : sim.lambda.replicaBucket;
  const bytes = sim.s3.readObject(bucket, key);
  if (!bytes?.length) return;
  await sim.s3.corruptObject(bucket, key, { fault, ...CORRUPTIONS[fault](bytes) });
  sim.incrementCounter(fault);
  sim.logTrace(`${fault}: ${bucket}/${key}`);
}

/** Corrupts a manifest, or one or both copies of a file, of a random paid order. */
export async function corruptRandomObject(sim) {
  const { random } = sim;
  const rows = sim.dynamodb.listRows();
  const paidOrderIds = rows.filter(({ sk, confirmedAt }) => sk === '#ORDER' && confirmedAt).map(({ id }) => id);
  const files = rows.filter(({ storedAt, orderId }) => storedAt && paidOrderIds.includes(orderId));
  if (files.length === 0) return;
  const { orderId, id } = random.pickItem(files);
  if (random.nextBoolean(0.25)) {
    const key = `manifests/${orderId}/${id.startsWith('res_') ? 'results' : 'inputs'}.json`;
    return corruptObject(sim, 'replica', key, random.pickItem(['object truncated', 'object lost', 'bit rot']));
  }
  for (const store of random.pickItem([['primary'], ['replica'], ['primary', 'replica']])) {
    await corruptObject(sim, store, `orders/${orderId}/${id}`, random.pickItem(Object.keys(CORRUPTIONS)));
  }
}
