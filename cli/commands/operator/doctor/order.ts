import { formatCount } from '../../../../client/format.ts';
import { computeDigests, findMismatch } from '../../../../client/node/download/checksums.ts';
import { sendText } from '../../../../client/node/http.ts';
import { hasCode, type OrderFile, type StoreName } from '../../../../client/node/index.ts';
import { waitingReasons } from '../../../../contract/types/inspection.ts';
import { CliError } from '../../../errors.ts';
import { hashUrl } from '../hash-url.ts';
import { formatCause } from '../output.ts';
import { DOCTOR_ACCOUNT, type DoctorContext, requireOrder, waitUntil } from './context.ts';
import { createSampleFiles, selectKind } from './sample-files.ts';

const STALL_MS = 15_000;

function pollFiles(context: DoctorContext, isDone: (file: OrderFile) => boolean): Promise<OrderFile[]> {
  const getFiles = async (): Promise<OrderFile[]> => (await context.tollgate.getOrder(requireOrder(context).id)).files;
  return waitUntil(context, getFiles, (files) => files.every(isDone));
}

export async function checkOrderCreation(context: DoctorContext): Promise<string> {
  const { tollgate } = context;
  const kind = selectKind((await tollgate.listKinds()).items, context.flags.kind);
  context.sampleFiles = createSampleFiles(kind);
  const files = await tollgate.describe({ files: context.sampleFiles });
  await tollgate.putAccount(DOCTOR_ACCOUNT);
  const metadata = { tollgateDoctor: true };
  const units = kind.pricePerUnit > 0 ? 0 : undefined;
  context.order = await tollgate.createOrder({ accountId: DOCTOR_ACCOUNT, kind: kind.name, units, metadata, files });
  return `${context.order.id}, kind ${kind.name}`;
}

export async function checkUpload(context: DoctorContext): Promise<string> {
  await context.tollgate.upload(requireOrder(context), { files: context.sampleFiles, signal: context.signal });
  return `uploaded ${formatCount(context.sampleFiles.length, 'file')}`;
}

export async function checkIngest(context: DoctorContext): Promise<string> {
  const isStored = (file: OrderFile): boolean => file.status === 'STORED';
  if ((await pollFiles(context, isStored)).every(isStored)) return 'recorded before confirm';
  throw new CliError(
    `The upload was not recorded within ${context.flags.wait} s.`,
    "Check the bucket's event notification, and read the ingest function's logs.",
  );
}

export async function checkDownload(context: DoctorContext, store: StoreName): Promise<string> {
  const { id, files } = requireOrder(context);
  const { url, source } = await context.tollgate.getDownload(id, files[0]?.id ?? '', { prefer: store });
  const advice = `Check that the api function may read the ${store} bucket, and that this host can reach it.`;
  if (source !== store) throw new CliError(`The API cannot find the file in the ${store}.`, advice);
  const actual = await hashUrl(async () => url).catch((error: Error) => {
    throw new CliError(error.message, advice);
  });
  const expected = await computeDigests([context.sampleFiles[0]?.data ?? Buffer.alloc(0)], ['sha256']);
  const mismatch = findMismatch(expected, actual);
  if (mismatch) throw new CliError(`The ${store}'s copy is corrupt: ${mismatch}.`, 'Run `tollgate verify --deep`.');
  context.downloadUrls.push(url);
  return `the ${store} serves the uploaded content`;
}

export async function checkReplica(context: DoctorContext): Promise<string> {
  const isReplicated = (file: OrderFile): boolean => file.replication?.status === 'REPLICATED';
  const files = await pollFiles(context, (file) => isReplicated(file) || file.replication?.lastError !== undefined);
  if (files.every(isReplicated)) return checkDownload(context, 'replica');
  const cause = formatCause(files.find((file) => file.replication?.lastError)?.replication?.lastError);
  if (cause) {
    const advice =
      "Check the replica's bucket, endpoint and keys. Uploads still work, and are copied once it recovers.";
    throw new CliError(`The copy to the replica failed. ${cause}`, advice);
  }
  const advice = "See the backlog in `tollgate replication status`, and read the replicate function's logs.";
  throw new CliError(`The file was not copied within ${context.flags.wait} s.`, advice);
}

export async function checkConfirm(context: DoctorContext): Promise<string> {
  const { tollgate, signal } = context;
  await tollgate.putAccount(DOCTOR_ACCOUNT, { privileged: true });
  try {
    const { status, charged } = await tollgate.confirm(requireOrder(context).id, {
      signal,
      timeoutMs: context.flags.wait * 1000,
      // A privileged account is charged nothing.
      acceptPrice: () => true,
    });
    return `${status}, charged ${charged}`;
  } catch (error) {
    // The sample files are random bytes, so a rejection shows that both the inspector and confirm work.
    if (hasCode(error, 'files_rejected')) return 'the inspector rejected the sample files';
    if (!hasCode(error, ...waitingReasons)) throw error;
    throw new CliError(
      error.message,
      'Check that a worker inspects this kind, or pass --kind with one that is not inspected.',
    );
  }
}

async function failAndDeleteOrder({ tollgate }: DoctorContext, id: string): Promise<void> {
  await tollgate.failOrder(id, { reason: 'A test order from tollgate doctor.' }).catch((error: unknown) => {
    // The order was never confirmed, or the worker has already completed it.
    if (!hasCode(error, 'wrong_state', 'order_closed')) throw error;
  });
  await tollgate.deleteOrder(id);
}

/** Ignores `context.signal`, because it must also run after SIGINT. */
export async function cleanUpOrder(context: DoctorContext): Promise<string> {
  const { id } = requireOrder(context);
  // If the account stayed privileged, a JWT with the same subject would get free jobs.
  await Promise.all([
    failAndDeleteOrder(context, id),
    context.tollgate.putAccount(DOCTOR_ACCOUNT, { privileged: false }),
  ]).catch((error: Error) => {
    const commands = [`orders fail ${id}`, `orders delete ${id}`, `accounts set ${DOCTOR_ACCOUNT} --no-privileged`];
    throw new CliError(error.message, `Run ${commands.map((command) => `\`tollgate ${command}\``).join(', ')}.`);
  });
  // Without s3:ListBucket, S3 returns 403 for a missing object.
  const isDeleted = async (url: string): Promise<boolean> =>
    [403, 404].includes(
      (await sendText({ method: 'GET', url, headers: {}, body: undefined, stallMs: STALL_MS })).status,
    );
  const areAllDeleted = async (): Promise<boolean> =>
    (await Promise.all(context.downloadUrls.map(isDeleted))).every(Boolean);
  if (await waitUntil({ flags: context.flags }, areAllDeleted, Boolean)) return 'the order is deleted';
  throw new CliError(
    `The deleted order's file was still served after ${context.flags.wait} s.`,
    "Check that both buckets allow deletion, and read the replicate function's logs.",
  );
}
