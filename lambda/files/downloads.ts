import { create as contentDisposition } from 'content-disposition';
import { getBaseName } from '../../contract/file-names.ts';
import { getObjectKey } from '../../contract/object-keys.ts';
import type { Download, FileDownload, StoreName } from '../../contract/types/orders.ts';
import type { Store } from '../aws/store.ts';
import type { StoredFile } from '../model/file.ts';
import { runBestEffort, type Services } from '../services.ts';
import { getCopyStates } from './copy-states.ts';
import { requeueCopies } from './requeue-copies.ts';
import { getUrlExpiry } from './upload-urls.ts';

/** Always an attachment, so that an uploaded page never renders. */
export function signDownload({ settings }: Services, store: Store, file: StoredFile): Promise<string> {
  const name = getBaseName(file.name);
  // S3 refuses a disposition outside Latin-1, so the plain name is ASCII and `filename*` carries the real one.
  const disposition = contentDisposition(name, { fallback: name.replace(/[^ -~]|["%]/g, '_') });
  return store.presign({
    method: 'GET',
    key: getObjectKey(file.orderId, file.id),
    query: { 'response-content-disposition': disposition, 'response-content-type': file.contentType },
    expiresInSeconds: settings.downloadUrlSeconds,
  });
}

export type DownloadLocation = Download | { error: NonNullable<FileDownload['error']> };

/** One location for each file. A store is offered only after it has shown an object with the recorded ETag or checksum. */
export async function locateFiles(
  services: Services,
  files: readonly StoredFile[],
  prefer: StoreName = 'primary',
): Promise<DownloadLocation[]> {
  const { primary, replica } = services;
  const expiresAt = getUrlExpiry(services, services.settings.downloadUrlSeconds);
  const downloads = new Map<StoredFile, Download>();
  const [unreachable, unverified] = [new Set<StoredFile>(), new Set<StoredFile>()];
  for (const store of prefer === 'primary' ? [primary, replica] : [replica, primary]) {
    const remainingFiles = files.filter((file) => !downloads.has(file));
    // The last store is asked about every file: a crash or a table restore may have left its copy unrecorded.
    const states = await getCopyStates(store, remainingFiles, store.name !== prefer);
    for (const [index, file] of remainingFiles.entries()) {
      if (states[index] === 'unreachable') unreachable.add(file);
      if (states[index] === 'unverified') unverified.add(file);
      if (states[index] !== 'ok') continue;
      downloads.set(file, { url: await signDownload(services, store, file), source: store.name, expiresAt });
    }
  }
  // A repair hashes the copy and records its new ETag, so that the caller's retry is served.
  const toRepair = [...unverified].filter((file) => !downloads.has(file) && !file.repairing);
  await runBestEffort(services, 'queue a repair', requeueCopies(services, toRepair, { repairing: true }));
  return files.map(
    (file) =>
      downloads.get(file) ?? { error: unreachable.has(file) || unverified.has(file) ? 'unavailable' : 'file_lost' },
  );
}
