import { InvalidResponseError } from '../lib/errors.ts';
import type { OperationInput, OperationOutput, Store } from './store.ts';

type ListOperation = 'ListMultipartUploads' | 'ListObjectsV2' | 'ListObjectVersions' | 'ListParts';

/** The input fields that request the page after a given one. The first is required. */
const MARKERS: { [Name in ListOperation]: (page: OperationOutput<Name>) => Partial<OperationInput<Name>> } = {
  ListMultipartUploads: (page) => ({ KeyMarker: page.NextKeyMarker, UploadIdMarker: page.NextUploadIdMarker }),
  ListObjectsV2: (page) => ({ ContinuationToken: page.NextContinuationToken }),
  ListObjectVersions: (page) => ({ KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker }),
  ListParts: (page) => ({ PartNumberMarker: page.NextPartNumberMarker }),
};

/** Yields every page. Throws after a truncated page with no new marker, as Google Cloud Storage may send. */
export async function* listPages<Name extends ListOperation>(
  store: Store,
  operation: Name,
  input: OperationInput<Name>,
  timeoutMs?: number,
): AsyncGenerator<OperationOutput<Name>> {
  const usedMarkers = new Set<string>();
  for (let markers: Partial<OperationInput<Name>> = {}; ; ) {
    const page = await store.send(operation, { ...input, ...markers }, timeoutMs);
    yield page;
    if (!(page as { IsTruncated?: boolean }).IsTruncated) return;
    markers = MARKERS[operation](page);
    const markerJson = JSON.stringify(markers);
    if (!Object.values(markers)[0] || usedMarkers.has(markerJson)) {
      throw new InvalidResponseError(`The ${store.name} store truncated ${operation} without a new marker.`);
    }
    usedMarkers.add(markerJson);
  }
}
