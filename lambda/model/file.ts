import { getObjectKey } from '../../contract/object-keys.ts';
import type { OrderFile } from '../../contract/types/orders.ts';
import type { Replication } from '../../contract/types/replication.ts';
import type { ListedRow } from '../aws/listing.ts';
import { toIsoString } from '../lib/clock.ts';
import { isInFormerReplica } from '../replica/targets.ts';
import type { Services } from '../services.ts';
import { type CopyFields, toReplicationResponse } from './copy.ts';

/** A validated file declaration. */
export type FileSpec = Pick<OrderFile, 'name' | 'size' | 'contentType' | 'slot' | 'sha256' | 'crc32' | 'partSizeBytes'>;

interface FileIdentity extends ListedRow, FileSpec {
  id: string;
  orderId: string;
  accountId: string;
  /** Both are copied from the order, so that an event for any other file need not read it. */
  autoConfirm?: true;
  inspect?: true;
  /** Format 1's idempotency record of the call that added this file. */
  addedBy?: string;
  uploadId?: string;
  /** Whether that upload keeps a CRC32. */
  uploadHasCrc32?: boolean;
  /** When a completion of that upload last failed with an unknown outcome. The name is stored. */
  joiningAt?: number;
}

export interface PendingFileRow extends FileIdentity {
  status: 'PENDING';
  storedAt?: undefined;
}

export interface StoredFile extends FileIdentity, CopyFields {
  status: 'STORED';
  storedAt: number;
  /** Recorded with the file. Every later read of the primary is conditional on it. */
  etag: string;
}

export type FileRow = PendingFileRow | StoredFile;

export const isStored = (file: FileRow | undefined): file is StoredFile => file?.status === 'STORED';

const MAX_ERROR_CHARS = 120;

/** A store's errors name the operator's roles and accounts. The admin's replication list has them in full. */
function redactLastError({ lastError, ...replication }: Replication): Replication {
  const message = lastError?.message.replace(/arn:\S+|[^ -~]+/g, '...').slice(0, MAX_ERROR_CHARS) ?? '';
  return { ...replication, lastError: lastError && { type: lastError.type, message } };
}

export function toFileResponse(file: FileRow): OrderFile {
  const { id, name, size, contentType, slot, sha256, crc32, partSizeBytes, status } = file;
  const stored = isStored(file) && {
    storedAt: toIsoString(file.storedAt),
    crc64nvme: file.crc64nvme,
    replication: redactLastError(toReplicationResponse(file)),
  };
  return { id, name, size, contentType, slot, sha256, crc32, partSizeBytes, status, ...stored };
}

/** For display: a file whose copy is in a former replica reads PENDING, even before `sweep` has queued it. */
export function applyCurrentTarget<Row extends FileRow>({ replica }: Services, file: Row): Row {
  const isStale = file.status === 'STORED' && file.copyStatus === 'REPLICATED' && isInFormerReplica(replica.id, file);
  return isStale ? { ...file, copyStatus: 'PENDING', attempts: 0, replicatedAt: undefined } : file;
}

export const getFileObjectKey = (file: FileRow): string => getObjectKey(file.orderId, file.id);
