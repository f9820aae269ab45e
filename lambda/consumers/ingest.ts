import type { S3Event, S3EventRecord } from 'aws-lambda';
import { parseObjectKey } from '../../contract/object-keys.ts';
import { unquoteEtag } from '../aws/objects.ts';
import { recordReportedObjects, type UploadedObject } from '../files/record.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { isStored } from '../model/file.ts';
import { advanceAfterUpload } from '../orders/auto-confirm.ts';
import { purgeIfDeleted } from '../purge/orphaned-objects.ts';
import type { Services } from '../services.ts';

function parseEventRecord(record: Partial<S3EventRecord> | null): UploadedObject[] {
  const object = record?.s3?.object;
  if (typeof object?.key !== 'string' || typeof record?.eventName !== 'string') return [];
  if (!record.eventName.includes('ObjectCreated:')) return [];
  // Keys are form-encoded. In Tollgate's keys that affects only the slashes, which some stores encode.
  const file = parseObjectKey(object.key.replace(/%2F/gi, '/'));
  // An empty object's size may be left out.
  const { size = 0, eTag } = object;
  return file && Number.isSafeInteger(size) && typeof eTag === 'string'
    ? [{ ...file, size, etag: unquoteEtag(eTag) }]
    : [];
}

/** Ignores any record that does not report a new file object, such as `s3:TestEvent`. */
export function createIngestHandler(services: Services): (event: Partial<S3Event> | null) => Promise<void> {
  return async (event) => {
    const objects = Array.isArray(event?.Records) ? event.Records.flatMap(parseEventRecord) : [];
    const files = await recordReportedObjects(services, objects);
    await mapConcurrently([...objects.entries()], async ([index, { orderId, fileId }]) => {
      const file = files[index];
      if (isStored(file)) await advanceAfterUpload(services, file);
      else if (!file) await purgeIfDeleted(services, orderId, fileId);
    });
  };
}
