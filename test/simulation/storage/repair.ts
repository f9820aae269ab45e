import { hashCrc32, hashSha256 } from '../../support/bytes.ts';

const MAX_REPAIRS = 50;
/** Any call may crash, so a page that needs hundreds of calls would almost never succeed. */
const PAGE_SIZE = 10;

const isDamaged = (state: string) => state === 'missing' || state === 'changed';

export const matchesChecksums = ({ sha256, crc32 }, bytes: Buffer) =>
  (!sha256 || sha256 === hashSha256(bytes)) && (!crc32 || crc32 === hashCrc32(bytes));

async function hasCorruptCopy(sim, { urls = {}, ...checksums }) {
  const responses = await Promise.all(Object.values(urls).map((url) => sim.network.fetchSigned('GET', { url })));
  const copies = responses.filter(({ status }) => status === 200).map(({ body }) => Buffer.from(body));
  return copies.some((bytes) => !bytes.equals(copies[0]) || !matchesChecksums(checksums, bytes));
}

async function planRepair(sim, file) {
  const { orderId, fileId, primary, replica, manifest, replication } = file;
  if (isDamaged(primary) || isDamaged(replica) || replication.status === 'FAILED' || (await hasCorruptCopy(sim, file)))
    return [{ orderId, fileId }];
  return isDamaged(manifest) ? [{ orderId, fileId, target: 'manifest' }] : [];
}

export const requestRepairs = (sim, admin, files: object[]) =>
  admin.callWithRetries('repairReplication', { files, idempotencyKey: sim.random.nextNonce() });

/** Makes the API calls of `tollgate verify --deep --repair`, without waiting for the repairs. */
export async function verifyAndRepair(sim, admin) {
  let cursor: string | undefined;
  do {
    const { body } = await admin.callWithRetries('verifyReplication', { urls: true, limit: PAGE_SIZE, cursor });
    const repairs = (await Promise.all(body.items.map((file) => planRepair(sim, file)))).flat();
    if (repairs.length > 0) await requestRepairs(sim, admin, repairs);
    cursor = body.cursor;
  } while (cursor);
}

/** Requests repairs without verifying first, each with a random `target`. Corrupted files are the likeliest. */
export async function requestUnverifiedRepairs(sim, admin) {
  const { random, s3 } = sim;
  const changes = s3.history.filter(
    ({ key, fault }) => key.startsWith('orders/') && random.nextBoolean(fault ? 0.5 : 0.02),
  );
  const repairs = [...new Set(changes.map(({ key }) => key))].slice(0, MAX_REPAIRS).map((key) => {
    const [, orderId, fileId] = key.split('/');
    return { orderId, fileId, target: random.pickItem([undefined, 'primary', 'replica', 'manifest']) };
  });
  if (repairs.length > 0) await requestRepairs(sim, admin, repairs);
}
