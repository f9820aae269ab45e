import { EventEmitter } from 'node:events';
import { Readable } from 'node:stream';
import { getObjectId } from '../../../localstack/embedded/emulators/s3/catalog.ts';
import { copyObject } from '../../../localstack/embedded/emulators/s3/copy.ts';
import { Digests, generateOpaqueEtag, toCrc32Checksum } from '../../../localstack/embedded/emulators/s3/digests.ts';
import * as listings from '../../../localstack/embedded/emulators/s3/listings.ts';
import * as multipart from '../../../localstack/embedded/emulators/s3/multipart.ts';
import { deleteObject, getObject, putObject } from '../../../localstack/embedded/emulators/s3/objects.ts';
import { parseObjectPath, toXml } from '../../../localstack/embedded/emulators/s3/request.ts';
import { authenticate, Signer } from '../../../localstack/embedded/emulators/s3/signature.ts';
import { credentials, region } from '../../support/servers.ts';
import type { Scheduler } from '../engine/scheduler.ts';
import { MemoryBlobs, MemoryStore } from './memory.ts';
import { DIALECTS } from './s3-dialects.ts';
import { BucketVersions } from './s3-versions.ts';

export const BUCKETS = ['primary', 'replica', 'replica-2'];
const OBJECT_WRITES = ['PutObject', 'CopyObject', 'CompleteMultipartUpload', 'DeleteObject'];
const signers = new Map([[credentials.accessKeyId, new Signer(region, credentials)]]);

/** By method, and the query parameter or header that selects the operation. The first match applies. */
const OPERATIONS = {
  ListObjectsV2: ['GET', 'list-type', listings.listObjectsV2],
  ListObjectVersions: ['GET', 'versions', listings.listObjectVersions],
  ListMultipartUploads: ['GET', 'uploads', listings.listMultipartUploads],
  ListParts: ['GET', 'uploadId', listings.listParts],
  GetObject: ['GET', 'host', getObject],
  HeadObject: ['HEAD', 'host', getObject],
  UploadPart: ['PUT', 'uploadId', multipart.uploadPart],
  CopyObject: ['PUT', 'x-amz-copy-source', copyObject],
  PutObject: ['PUT', 'host', putObject],
  CreateMultipartUpload: ['POST', 'uploads', multipart.createMultipartUpload],
  CompleteMultipartUpload: ['POST', 'uploadId', multipart.completeMultipartUpload],
  AbortMultipartUpload: ['DELETE', 'uploadId', multipart.abortMultipartUpload],
  DeleteObject: ['DELETE', 'host', deleteObject],
};

export function parseS3Call({ method, path, query, headers: rawHeaders, body }) {
  const headers = Object.fromEntries(Object.entries(rawHeaders).map(([name, value]) => [name.toLowerCase(), value]));
  const [operation] = Object.entries(OPERATIONS).find(
    ([, [verb, selector]]) => verb === method && (selector in query || selector in headers),
  );
  const bytes = Buffer.isBuffer(body) ? body : Buffer.from(body ?? '');
  const { bucket, key } = parseObjectPath(path);
  const store = bucket === 'primary' ? 'primary' : 'replica';
  return { service: 's3', operation, method, path, query, headers, body: bytes, bucket, key, store };
}

/** One change of the current object at a key. */
export interface ObjectChange {
  bucket: string;
  key: string;
  at: number;
  stepIndex: number;
  /** Absent after a deletion. */
  bytes?: Buffer;
  /** Absent if an actor or an injected fault made the change. */
  invocation?: object;
  /** The injected fault that made the change, or that corrupted its request. */
  fault?: string;
}

/** The emulator's operations on every bucket, with a history of each object. */
export class S3 {
  readonly history: ObjectChange[] = [];
  readonly events = new EventEmitter();
  readonly #store = new MemoryStore();
  readonly #blobs = new MemoryBlobs();
  readonly #versionsByBucket = new Map<string, BucketVersions>();
  readonly #partFaultsByUploadId = new Map<string, (string | undefined)[]>();
  readonly #scheduler: Scheduler;
  readonly #service: object;
  readonly #replicaDialect: keyof typeof DIALECTS;

  constructor(scheduler: Scheduler, { versionedBuckets = [], replicaDialect = 's3' } = {}) {
    this.#scheduler = scheduler;
    this.#replicaDialect = replicaDialect;
    this.#service = { store: this.#store, blobs: this.#blobs, events: this.events, region, now: () => scheduler.now };
    for (const bucket of BUCKETS) this.#store.set(`bucket/${bucket}`, { cors: [] });
    for (const bucket of versionedBuckets) this.#versionsByBucket.set(bucket, new BucketVersions());
  }

  getContents(bucket: string) {
    return {
      objects: new Map(
        this.#store.listByPrefix(`object/${bucket}/`).map((object) => [object.key, this.#readBytes(object)]),
      ),
      openUploads: this.#store.listByPrefix(`upload/${bucket}/`).map(({ key }) => key),
      versionKeys: this.#versionsByBucket.get(bucket)?.versions.map(({ key }) => key) ?? [],
    };
  }

  readObject(bucket: string, key: string): Buffer | undefined {
    const object = this.#store.get(getObjectId({ bucket, key }));
    return object && this.#readBytes(object);
  }

  /**
   * Changes an object in place, with no request and no event. Without `bytes` the object is removed. Unless
   * `changesEtag` is set, the store keeps reporting the original ETag and checksum.
   */
  async corruptObject(bucket: string, key: string, { fault, bytes, changesEtag = false }) {
    const id = getObjectId({ bucket, key });
    const object = bytes && { ...this.#store.get(id), ...(await this.#storeBytes(bytes)) };
    if (object && changesEtag) object.etag = generateOpaqueEtag();
    if (object && changesEtag && !bytes.equals(this.readObject(bucket, key)))
      object.checksum = toCrc32Checksum(object.crc);
    this.#store.set(id, object);
    const version = this.#versionsByBucket.get(bucket)?.getCurrentVersion(key);
    if (version) version.object = object;
    this.#recordChange({ bucket, key, fault });
  }

  /** Removes every object, version and open upload, with no event. */
  destroyContents(bucket: string, fault: string) {
    const keys = this.getContents(bucket).objects.keys();
    this.#store.deleteByPrefix(`object/${bucket}/`);
    this.#store.deleteByPrefix(`upload/${bucket}/`);
    if (this.#versionsByBucket.has(bucket)) this.#versionsByBucket.set(bucket, new BucketVersions());
    for (const key of keys) this.#recordChange({ bucket, key, fault });
  }

  async handleCall({ method, body: requestBody, store: storeName, ...parts }) {
    const request = Object.assign(Readable.from([requestBody]), { method, headers: parts.headers, body: requestBody });
    const call = { ...this.#service, ...parts, request };
    // A URL need only be unexpired when its request starts.
    if (call.query['X-Amz-Signature']) await authenticate({ ...call, now: () => call.sentAt }, signers);
    const serve = DIALECTS[storeName === 'replica' ? this.#replicaDialect : 's3'];
    const { status = 200, headers, xml, body } = await serve(call, (each) => this.#runOperation(each));
    return { status, headers, body: body ? Buffer.concat(await body.toArray()) : xml && toXml(xml) };
  }

  async #runOperation(call) {
    const { operation, bucket, key, query } = call;
    const versions = this.#versionsByBucket.get(bucket);
    if (versions && operation === 'ListObjectVersions') return versions.listVersions(call);
    const isVersionedDelete = versions && operation === 'DeleteObject';
    const response = isVersionedDelete ? versions.deleteObject(call) : await OPERATIONS[operation][2](call);
    const partFaults = query.uploadId && this.#partFaultsByUploadId.getOrInsert(query.uploadId, []);
    if (operation === 'UploadPart') partFaults[query.partNumber] = call.fault;
    if (!OBJECT_WRITES.includes(operation)) return response;
    this.#recordChange({ ...call, fault: call.fault ?? partFaults?.find(Boolean) });
    if (!versions || isVersionedDelete) return response;
    const versionId = versions.addVersion(key, this.#store.get(getObjectId({ bucket, key })));
    return { ...response, headers: { ...response.headers, 'x-amz-version-id': versionId } };
  }

  async #storeBytes(bytes: Buffer) {
    const digests = new Digests({});
    const extent = await this.#blobs.write({ body: bytes }, digests);
    return { extents: [extent], size: bytes.length, crc: digests.crc };
  }

  #recordChange({ bucket, key, invocation, fault }) {
    const { now: at, stepIndex } = this.#scheduler;
    this.history.push({ bucket, key, at, stepIndex, bytes: this.readObject(bucket, key), invocation, fault });
  }

  #readBytes({ extents }) {
    const chunks = this.#blobs.chunks(extents);
    return chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
  }
}
