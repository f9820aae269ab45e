import pLimit from 'p-limit';
import { findMismatch, selectAlgorithm } from '../../../../client/node/download/checksums.ts';
import { hasCode, type Tollgate } from '../../../../client/node/index.ts';
import type { StoreName } from '../../../../contract/types/orders.ts';
import type { VerifiedFile } from '../../../../contract/types/replication.ts';
import { hashUrl } from '../hash-url.ts';
import type { Finding, VerifiedState } from './findings.ts';

const FILE_CONCURRENCY = 8;

export interface InspectionContext {
  tollgate: Tollgate;
  deep: boolean;
  onBytes(bytes: number): void;
}

interface CopyInspection {
  state: VerifiedState;
  sha256?: string;
}

/** HTTP 500 or a truncated body concerns one object. Any other failure may be an outage or a local network error. */
function isObjectReadError(error: unknown): boolean {
  if (hasCode(error, 'store_refused')) return error.status === 500;
  return hasCode(error, 'network') && error.status === 200;
}

/** Hashes one copy, if the server signed a URL for it. */
async function inspectCopy(context: InspectionContext, file: VerifiedFile, store: StoreName): Promise<CopyInspection> {
  const firstUrl = file.urls?.[store];
  if (!firstUrl) return { state: file[store] === 'ok' ? 'unreachable' : file[store] };
  const getUrl = async (isRetry: boolean): Promise<string> => {
    if (!isRetry) return firstUrl;
    const { url, source } = await context.tollgate.getDownload(file.orderId, file.fileId, {
      prefer: store,
      retries: 0,
    });
    return source === store ? url : firstUrl;
  };
  const algorithm = selectAlgorithm(file);
  try {
    const actual = await hashUrl(getUrl, { algorithm, onBytes: context.onBytes });
    if (findMismatch(file, actual)) return { state: 'corrupt' };
    // Without a checksum only the size was compared, which does not clear an `unverified` copy.
    return { state: algorithm ? 'ok' : file[store], sha256: actual.sha256 };
  } catch (error) {
    return { state: isObjectReadError(error) ? 'unreadable' : 'unreachable' };
  }
}

async function inspectFile(context: InspectionContext, file: VerifiedFile): Promise<Finding> {
  const { urls: _signedUrls, ...finding } = file;
  if (!context.deep) return finding;
  const [primary, replica] = await Promise.all([
    inspectCopy(context, file, 'primary'),
    inspectCopy(context, file, 'replica'),
  ]);
  const isDisputed = primary.state === 'ok' && replica.state === 'ok' && primary.sha256 !== replica.sha256;
  if (isDisputed) return { ...finding, primary: 'disputed', replica: 'disputed' };
  return { ...finding, primary: primary.state, replica: replica.state };
}

/** With `deep`, hashes both copies and refines the states that the server derived from object metadata. */
export function inspectFiles(context: InspectionContext, files: VerifiedFile[]): Promise<Finding[]> {
  return pLimit(FILE_CONCURRENCY).map(files, (file) => inspectFile(context, file));
}
