import { abortUpload } from '../aws/multipart.ts';
import { listPages } from '../aws/pagination.ts';
import type { Store } from '../aws/store.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { ignoreErrors } from '../lib/errors.ts';

export type KeyFilter = (key: string) => boolean;

/** Removes what was listed even if the listing breaks off, so that each retry makes progress. */
async function removeListed<Page, Entry extends { Key?: string }>(
  pages: AsyncIterable<Page>,
  getEntries: (page: Page) => Entry[] | undefined,
  shouldErase: KeyFilter,
  remove: (entry: Entry) => Promise<unknown>,
): Promise<void> {
  const entries: Entry[] = [];
  try {
    for await (const page of pages) entries.push(...(getEntries(page) ?? []));
  } finally {
    await mapConcurrently(
      entries.filter(({ Key = '' }) => shouldErase(Key)),
      remove,
    );
  }
}

/**
 * Deletes every version, because a plain delete in a versioned bucket only adds a marker. One request per version works
 * on every store.
 */
export async function eraseObjects(store: Store, Prefix: string, shouldErase: KeyFilter): Promise<void> {
  // Google Cloud Storage returns 404 for a key that is already gone.
  const deleteVersion = ({ Key, VersionId }: { Key?: string; VersionId?: string }): Promise<unknown> =>
    store.send('DeleteObject', { Key, VersionId }).catch(ignoreErrors('NoSuchKey', 'NoSuchVersion'));
  try {
    await removeListed(
      listPages(store, 'ListObjectVersions', { Prefix }),
      ({ Versions = [], DeleteMarkers = [] }) => [...Versions, ...DeleteMarkers],
      shouldErase,
      deleteVersion,
    );
  } catch (error) {
    ignoreErrors('NotImplemented')(error);
    await removeListed(
      listPages(store, 'ListObjectsV2', { Prefix }),
      (page) => page.Contents,
      shouldErase,
      deleteVersion,
    );
  }
}

export function abortUploads(store: Store, Prefix: string, shouldErase: KeyFilter): Promise<void> {
  return removeListed(
    listPages(store, 'ListMultipartUploads', { Prefix }),
    (page) => page.Uploads,
    shouldErase,
    ({ Key = '', UploadId = '' }) => abortUpload(store, { Key, UploadId }),
  );
}
