import type { FileSet } from './types/orders.ts';

/** `ingest` receives an event for each object created under this prefix of the primary bucket. */
export const FILE_PREFIX = 'orders/';
export const MANIFEST_PREFIX = 'manifests/';
export const JOURNAL_PREFIX = 'journal/';
export const PROBE_KEY = 'health/probe';

export const getOrderPrefix = (orderId: string): string => `${FILE_PREFIX}${orderId}/`;
export const getObjectKey = (orderId: string, fileId: string): string => `${getOrderPrefix(orderId)}${fileId}`;
export const getManifestPrefix = (orderId: string): string => `${MANIFEST_PREFIX}${orderId}/`;
export const getManifestKey = (orderId: string, set: FileSet): string => `${getManifestPrefix(orderId)}${set}.json`;
/** In the primary, for a manifest that the replica did not accept. The prefix makes the order's purge delete it. */
export const getFallbackManifestKey = (orderId: string, set: FileSet): string =>
  getObjectKey(orderId, `manifest-${set}.json`);

const OBJECT_KEY = new RegExp(`^${getObjectKey('(\\w{1,64})', '(\\w{1,64})')}$`);

export function parseObjectKey(key: string): { orderId: string; fileId: string } | undefined {
  const [, orderId, fileId] = OBJECT_KEY.exec(key) ?? [];
  return orderId && fileId ? { orderId, fileId } : undefined;
}

/** What the replica holds beside the bytes, so that files can be recovered with no table. */
export interface Manifest {
  format: 1;
  orderId: string;
  accountId: string;
  kind: string;
  set: FileSet;
  metadata?: Record<string, unknown>;
  files: ManifestFile[];
}

/** Checksums are lower-case hex. */
export interface ManifestFile {
  id: string;
  key: string;
  name: string;
  size: number;
  slot?: string;
  /** These three are absent from manifests that format 1 wrote. */
  contentType?: string;
  partSizeBytes?: number;
  storedAt?: string;
  sha256?: string;
  crc32?: string;
  crc64nvme?: string;
  /** Listed by an earlier manifest of this set, and unknown to the table since it was restored from a backup. */
  superseded?: boolean;
}
