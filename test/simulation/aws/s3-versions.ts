import { getObjectId } from '../../../localstack/embedded/emulators/s3/catalog.ts';

/** Small, so that most purges need several pages. */
const PAGE_SIZE = 3;

/** A delete marker has no `object`. */
interface Version {
  key: string;
  id: string;
  object?: { etag: string; size: number };
}

/** The version history of one bucket. The emulator's store holds only the current version of each key. */
export class BucketVersions {
  /** Oldest first. */
  versions: Version[] = [];
  #versionCount = 0;

  addVersion(key: string, object?: Version['object']) {
    const id = String(++this.#versionCount).padStart(8, '0');
    this.versions.push({ key, id, object });
    return id;
  }

  getCurrentVersion(key: string) {
    return this.versions.findLast((version) => version.key === key);
  }

  deleteObject(call) {
    const { key, query, store } = call;
    if (query.versionId === undefined) this.addVersion(key);
    else this.versions = this.versions.filter((version) => version.key !== key || version.id !== query.versionId);
    store.set(getObjectId(call), this.getCurrentVersion(key)?.object);
    return { status: 204 };
  }

  listVersions({ query: { prefix = '', 'key-marker': keyMarker = '', 'version-id-marker': idMarker = '' } }) {
    const remaining = this.versions
      .filter(({ key, id }) => key.startsWith(prefix) && (key > keyMarker || (key === keyMarker && id < idMarker)))
      .sort((a, b) => (a.key === b.key ? b.id - a.id : a.key < b.key ? -1 : 1));
    const page = remaining.slice(0, PAGE_SIZE);
    const IsTruncated = remaining.length > PAGE_SIZE;
    const toElement = (version: Version) => ({
      Key: version.key,
      VersionId: version.id,
      IsLatest: version === this.getCurrentVersion(version.key),
      ETag: version.object?.etag,
      Size: version.object?.size,
    });
    const ListVersionsResult = {
      Prefix: prefix,
      IsTruncated,
      ...(IsTruncated && { NextKeyMarker: page.at(-1).key, NextVersionIdMarker: page.at(-1).id }),
      Version: page.filter(({ object }) => object).map(toElement),
      DeleteMarker: page.filter(({ object }) => !object).map(toElement),
    };
    return { xml: { ListVersionsResult } };
  }
}
