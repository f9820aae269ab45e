import { hashCrc32, hashSha256 } from '../../support/bytes.ts';
import { sleepWithBackoff } from './actor-log.ts';

/** Occurs in every file name, `reference`, `metadata` and `result`, so that the model can search the table for undeleted data. */
export const PRIVATE_TEXT = 'private-text';

const MAX_UPLOAD_ATTEMPTS = 40;

/** Generates the bytes and the declaration of each planned file. */
export function prepareFiles({ random }, planned) {
  const contents = planned.map(({ size }) => random.nextBytes(size));
  const declarations = planned.map(({ size, multipart, checksum }, index) => ({
    name: `${PRIVATE_TEXT}-${index}.bin`,
    ...{ size, multipart },
    ...(checksum && { [checksum]: { sha256: hashSha256, crc32: hashCrc32 }[checksum](contents[index]) }),
  }));
  return { contents, declarations };
}

/** Adds the files of a response to the actor log's `order`. */
export function recordFiles(order, responseFiles, contents: Buffer[], set: 'inputs' | 'results') {
  return responseFiles.map(({ id, upload, partSizeBytes }, index) => {
    const file = { id, set, upload, partSizeBytes, bytes: contents[index], addedAt: Date.now() };
    order.files.set(id, file);
    return file;
  });
}

async function putBytes(sim, upload, bytes: Buffer) {
  const { status, body } = await sim.network.fetchSigned('PUT', upload, bytes);
  if (String(body).includes('has expired')) sim.incrementCounter('expired URL');
  return status;
}

/** Returns true once acknowledged, false if the order no longer accepts the file, and undefined to retry. */
async function sendSinglePut(sim, actor, order, file, isRetry: boolean) {
  if (isRetry || !file.upload) {
    const { status, body } = await actor.callWithRetries('signUploads', order.id, { files: [{ id: file.id }] });
    if (status !== 200) return false;
    if (body.files[0].status === 'STORED') return true;
    file.upload = body.files[0].upload;
  }
  return [200, 412].includes(await putBytes(sim, file.upload, file.bytes)) || undefined;
}

async function sendParts(sim, actor, order, file) {
  const signed = await actor.callWithRetries('signUploads', order.id, { files: [{ id: file.id }] });
  if (signed.status !== 200) return false;
  await Promise.all(
    Object.entries(signed.body.files[0].partUrls ?? {}).map(([number, url]) => {
      const bytes = file.bytes.subarray((number - 1) * file.partSizeBytes, number * file.partSizeBytes);
      file.lastPart = { url, size: bytes.length };
      return putBytes(sim, { url }, bytes);
    }),
  );
  if (order.plan.abandonsUploads && file.set === 'inputs') return false;
  const { status, body } = await actor.callWithRetries('completeUpload', order.id, file.id, {});
  return ['upload_incomplete', 'checksum_mismatch'].includes(body.code) ? undefined : status === 200;
}

export async function uploadFile(sim, actor, order, file) {
  for (let retryCount = 0; retryCount < MAX_UPLOAD_ATTEMPTS; retryCount++) {
    const acknowledged = await (file.partSizeBytes ? sendParts : sendSinglePut)(
      sim,
      actor,
      order,
      file,
      retryCount > 0,
    );
    if (acknowledged) file.acknowledgedAt ??= sim.scheduler.now;
    if (acknowledged !== undefined) return;
    await sleepWithBackoff(sim, retryCount);
  }
  throw new Error(`The upload of ${order.id}/${file.id} failed in all ${MAX_UPLOAD_ATTEMPTS} attempts.`);
}

/** Sends other bytes of the same length to a previously signed URL. Resolves to whether S3 accepted them. */
export async function putRandomBytes(sim, { upload, lastPart, bytes }) {
  const target = upload ?? lastPart;
  return (
    target !== undefined && (await putBytes(sim, target, sim.random.nextBytes(lastPart?.size ?? bytes.length))) === 200
  );
}

export async function downloadFiles(sim, actor, order, prefer: string) {
  const { status, body } = await actor.callWithRetries('listDownloads', order.id, { prefer });
  for (const { id, url, source } of status === 200 ? body.items.filter(({ url }) => url) : []) {
    const response = await sim.network.fetchSigned('GET', { url });
    if (response.status === 200)
      order.downloads.push({ fileId: id, source, bytes: response.body, at: sim.scheduler.now });
  }
}

export async function addFile(sim, owner, order) {
  const { contents, declarations } = prepareFiles(sim, [{ size: 20, checksum: 'sha256' }]);
  const { status, body } = await owner.callWithRetries('editFiles', order.id, {
    add: declarations,
    idempotencyKey: sim.random.nextNonce(),
  });
  if (status === 200) await uploadFile(sim, owner, order, recordFiles(order, body.added, contents, 'inputs')[0]);
}
