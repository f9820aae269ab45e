import { getObjectKey, listSuccessfulExchanges } from './snapshot.ts';

const UPLOAD_PURPOSES = [
  'createOrder',
  'editFiles',
  'signUploads',
  'completeUpload',
  'confirmOrder',
  'addResults',
  'ingest',
];

const wasWrittenBy = (snapshot, bucket: string, key: string, at: number) =>
  snapshot.listObjectWrites(bucket, key).some((write) => write.at <= at);

/** Each file in each `getOrder` response, with the time of that response. */
const listFileViews = (order) =>
  listSuccessfulExchanges(order, 'getOrder').flatMap(({ body, respondedAt, invocation }) =>
    [...body.files, ...body.results].map((file) => ({ file, respondedAt, invocation })),
  );

export function* checkUploadsAreDurable(snapshot) {
  for (const { purpose, label, calls } of snapshot.invocations) {
    if (UPLOAD_PURPOSES.includes(purpose) && calls.some(({ store }) => store === 'replica'))
      yield `${label} called the replica on the upload path`;
  }
  for (const { status, invocation } of snapshot.actorLog.exchanges) {
    if (status === 500 && !invocation.hadFault) yield `${invocation.label} returned 500 with no injected fault`;
  }
  for (const order of snapshot.orders) {
    const acknowledged = [...order.files.values()].filter(({ acknowledgedAt }) => acknowledgedAt);
    const acknowledgements = [
      ...acknowledged.map((file) => ({ file, respondedAt: file.acknowledgedAt })),
      ...listFileViews(order).filter(({ file }) => file.status === 'STORED'),
    ];
    for (const { file, respondedAt } of acknowledgements) {
      if (!wasWrittenBy(snapshot, 'primary', getObjectKey(order, file), respondedAt))
        yield `${getObjectKey(order, file)} was acknowledged before the primary had it`;
    }
    for (const file of order.retainedFiles.filter(({ acknowledgedAt }) => acknowledgedAt)) {
      const key = getObjectKey(order, file);
      if (!snapshot.primary.objects.has(key) && !snapshot.isSilentlyCorrupted(key))
        yield `${key} was acknowledged, and is not in the primary`;
      if (order.status !== 'WAITING' && order.getFileView(file)?.status !== 'STORED')
        yield `${key} was acknowledged, and does not show as STORED`;
      const wasReportedMissing = listSuccessfulExchanges(order, 'confirmOrder').some(
        ({ body, requestedAt }) => requestedAt > file.acknowledgedAt && body.missing?.includes(file.id),
      );
      if (wasReportedMissing) yield `${key} was acknowledged, and confirm later reported it as missing`;
    }
  }
}

/** `failed` holds the files that `listReplication` returned as FAILED. No other file may be FAILED. */
export function* checkFilesAreReplicated(snapshot, failed = []) {
  for (const order of snapshot.orders) {
    for (const { file, respondedAt, invocation } of listFileViews(order)) {
      const key = getObjectKey(order, file);
      if (
        file.replication?.status === 'REPLICATED' &&
        !wasWrittenBy(snapshot, invocation.replicaBucket, key, respondedAt)
      )
        yield `${key} showed as REPLICATED before the replica had it`;
    }
    for (const file of order.retainedFiles.filter((each) => order.getFileView(each)?.status === 'STORED')) {
      const key = getObjectKey(order, file);
      const { status, lastError } = order.getFileView(file).replication;
      const isListed = failed.some(({ orderId, fileId }) => orderId === order.id && fileId === file.id);
      const isCorrupted = snapshot.isSilentlyCorrupted(key);
      if (status === 'FAILED' && (isListed || isCorrupted) && lastError?.type && lastError.message) continue;
      if (status !== 'REPLICATED') yield `${key} is still ${status}`;
      else if (!isCorrupted && !snapshot.replica.objects.get(key)?.equals(file.bytes))
        yield `${key} shows as REPLICATED, and the replica lacks its bytes`;
    }
  }
}

const serializeIds = (files) =>
  files
    .map(({ id }) => id)
    .sort()
    .join();

function* checkConfirmedFiles(snapshot, order, confirmedAt: number) {
  const descriptions = [
    ...listSuccessfulExchanges(order, 'confirmOrder').map(({ body }) => body.order),
    ...listSuccessfulExchanges(order, 'claimJob').map(({ body }) => body.order),
    order.view,
  ];
  for (const { files } of descriptions.filter((described) => described && !described.purgedAt)) {
    if (serializeIds(files) !== serializeIds(order.inputs))
      yield `${order.id} was confirmed with other files than its owner chose`;
  }
  for (const file of order.inputs) {
    const key = getObjectKey(order, file);
    if (!wasWrittenBy(snapshot, 'primary', key, confirmedAt)) yield `${key} was confirmed before it was uploaded`;
  }
  const listings = listSuccessfulExchanges(order, 'listDownloads').filter(
    ({ role, respondedAt }) => role === 'worker' && respondedAt < order.endedAt,
  );
  const isOffered = (item) =>
    item.url || item.error === 'unavailable' || snapshot.isSilentlyCorrupted(getObjectKey(order, item));
  for (const { body, invocation } of listings) {
    const inputs = body.items.filter(({ set }) => set === 'inputs');
    if (!invocation.hadFault && inputs.some(({ error }) => error === 'unavailable'))
      yield `${invocation.label} reported a reachable store as unavailable`;
    if (serializeIds(inputs.filter(isOffered)) !== serializeIds(order.inputs))
      yield `the worker was not offered the confirmed files of ${order.id}`;
  }
}

export function* checkConfirmedBytesAreServed(snapshot) {
  for (const order of snapshot.orders) {
    const [charge] = snapshot.listLedgerEntries(`charge ${order.id}`);
    if (charge) yield* checkConfirmedFiles(snapshot, order, charge.createdAt);
    for (const { fileId, source, bytes, at } of order.downloads) {
      const file = order.files.get(fileId);
      // A download URL stays valid after a deletion, and then serves any bytes that an old upload URL has written.
      const wasErased = at >= Math.min(file?.removedAt ?? Infinity, order.erasedAt);
      if (file && !wasErased && !bytes.equals(file.bytes) && !snapshot.isSilentlyCorrupted(getObjectKey(order, file)))
        yield `the ${source} served other bytes for ${getObjectKey(order, file)}`;
    }
    for (const file of order.retainedFiles) {
      const key = getObjectKey(order, file);
      for (const bucket of snapshot.isSilentlyCorrupted(key) ? [] : ['primary', snapshot.replicaBucket]) {
        if (snapshot.listObjectWrites(bucket, key).some(({ bytes, fault }) => !fault && !bytes.equals(file.bytes)))
          yield `the ${bucket} has held other bytes at ${key}`;
      }
    }
  }
}
