import type { Caller } from '../../contract/types/access.ts';
import type { Page, QueryOf } from '../../contract/types/api.ts';
import type { Download, FileDownload, StoreName } from '../../contract/types/orders.ts';
import { pickChecksums } from '../aws/checksums.ts';
import { decodeCursor, encodeCursor } from '../aws/cursor.ts';
import { getResponseBytes, MAX_PAGE_BYTES, truncatePage } from '../aws/page-size.ts';
import { LOOKUP_TIMEOUT_MS } from '../files/copy-states.ts';
import { type DownloadLocation, locateFiles } from '../files/downloads.ts';
import { reconcilePendingFiles } from '../files/record.ts';
import { ApiError } from '../lib/errors.ts';
import { getSpendableBalance } from '../model/account.ts';
import { isStored } from '../model/file.ts';
import { getFileSet } from '../model/file-ids.ts';
import type { OrderRow } from '../model/order.ts';
import { readFile, readOrderWithFiles } from '../model/order-queries.ts';
import { assertNotClosed } from '../model/order-status.ts';
import { canReadFile, isOperator } from '../model/visibility.ts';
import { runBestEffort, type Services } from '../services.ts';
import { describeShortfall } from './quota.ts';
import { readTrackedAccount } from './tracked-account.ts';

/** Keeps an account that cannot pay from using its WAITING orders as file hosting. */
async function assertMayDownload(services: Services, caller: Caller, order: OrderRow): Promise<void> {
  const isExempt = isOperator(caller) || caller.staff || order.waived;
  if (isExempt || order.status !== 'WAITING') return;
  const account = await readTrackedAccount(services, order.accountId);
  const [balance, openCredits] = [getSpendableBalance(account, services.clock.now()), account.openCredits ?? 0];
  if (account.privileged || balance >= openCredits) return;
  const advice = 'Add credit to download the files of an order that is not confirmed.';
  throw new ApiError('insufficient_credit', `${describeShortfall(caller, balance, openCredits)}. ${advice}`);
}

const ERROR_DETAILS = {
  unavailable: 'No store that holds the file can be reached, or its copy is still being verified.',
  file_lost: 'Neither store holds the object that was uploaded.',
};

export async function getDownload(
  services: Services,
  caller: Caller,
  params: { id: string; fileId: string },
  prefer?: StoreName,
): Promise<Download> {
  const { order, file: row } = await readFile(services, caller, params);
  await assertMayDownload(services, caller, order);
  const [file] = await reconcilePendingFiles(services, [row]);
  if (!isStored(file)) throw new ApiError('upload_incomplete', 'The file has not been uploaded.');
  const [location] = (await locateFiles(services, [file], prefer)) as [DownloadLocation];
  if ('error' in location) throw new ApiError(location.error, ERROR_DETAILS[location.error]);
  return location;
}

/** One page, unless the order has a thousand very long names. */
export async function listDownloads(
  services: Services,
  caller: Caller,
  orderId: string,
  { prefer, cursor }: QueryOf<'listDownloads'>,
): Promise<Page<FileDownload>> {
  const after = decodeCursor(cursor, /^\w{1,64}$/) ?? '';
  const { order, inputs, results } = await readOrderWithFiles(services, caller, orderId);
  assertNotClosed(order);
  await assertMayDownload(services, caller, order);
  const visible = [...inputs, ...results].filter(({ id }) => id > after && canReadFile(caller, order, id));
  // While the primary is down, the files that are already recorded can still be served.
  const current = await runBestEffort(
    services,
    'look for new uploads',
    reconcilePendingFiles(services, visible, LOOKUP_TIMEOUT_MS),
  );
  const files = (current ?? visible).filter(isStored);
  const locations = await locateFiles(services, files, prefer);
  const items = files.map((file, index): FileDownload => {
    const { id, name, size, slot } = file;
    return { id, name, size, slot, ...pickChecksums(file), set: getFileSet(id), ...locations[index] };
  });
  const hasOutage = !current || items.some(({ error }) => error === 'unavailable');
  if (hasOutage && !items.some(({ url }) => url)) throw new ApiError('unavailable', ERROR_DETAILS.unavailable);
  return truncatePage({ items }, MAX_PAGE_BYTES, getResponseBytes, ({ id }) => encodeCursor(id));
}
