import { createEdit, type Mutation } from './mutation.ts';

/** The journal also writes a manifest that is missing or damaged. */
const SKIP_JOURNAL_MANIFESTS = createEdit(
  'lambda/journal/attachments.ts',
  'mapConcurrently(manifests,',
  'mapConcurrently([],',
);

const TABLE_RESTORES: Record<string, Mutation> = {
  'the check of the stores before expiry': {
    edits: [createEdit('lambda/orders/expire.ts', 'if (!isBlocked)', 'if (true)')],
    flow: 'restore the table to before a payment',
    invariant: 'checkLastCopySurvives',
  },
  'the postponement of expiry in an outage': {
    edits: [
      createEdit('lambda/orders/expire.ts', 'return postponeExpiry(services, order, error);', 'isBlocked = false;'),
    ],
    flow: 'restore the table, and reach expiry in an outage of the replica',
    invariant: 'checkLastCopySurvives',
  },
  "the primary's fallback manifest": {
    edits: [
      createEdit(
        'lambda/replication/write-manifest.ts',
        "writeManifest(replicaClient, 'primary', manifest)",
        'Promise.resolve()',
      ),
    ],
    flow: 'restore the table to before a payment in an outage of the replica',
    invariant: 'checkNoPaidOrderExpires',
  },
  'the salt in file ids': {
    edits: [createEdit('lambda/model/file-ids.ts', 'order.id + salt', 'order.id')],
    flow: 'restore the table to before a result was added',
    invariant: 'checkObjectKeysAreUnique',
  },
  'the comparison of whole file ids before a late purge': {
    edits: [createEdit('lambda/model/file-ids.ts', 'deriveFileId(order, set, number) === fileId', 'true')],
    flow: 'restore the table to before an edit, and receive a late event',
    invariant: 'checkLastCopySurvives',
  },
  'the check of the manifest before results are purged': {
    edits: [createEdit('lambda/purge/erasable-files.ts', '!paidIds.has(id)', 'true')],
    flow: 'restore the table to before a completion',
    invariant: 'checkLastCopySurvives',
  },
  'superseded manifest entries': {
    edits: [
      createEdit(
        'lambda/replication/write-manifest.ts',
        'await findSupersededFiles(replicaClient, store, manifest, stored)',
        '[]',
      ),
    ],
    flow: 'restore the table to before an edit, and edit again',
    invariant: 'checkManifestsAreComplete',
  },
  'the list of orders whose expiry is blocked': {
    edits: [createEdit('lambda/model/order.ts', "if (order.expiryBlockedAt) return 'EXPIRY_BLOCKED';")],
    flow: 'restore the table to before a payment',
    invariant: 'checkBlockedOrdersAreListed',
  },
};

const RESPONSE_CHECKS: Record<string, Mutation> = {
  'the required ETag of a completed upload': {
    edits: [
      createEdit(
        'lambda/aws/responses.ts',
        'CompleteMultipartUpload: ETAG',
        "CompleteMultipartUpload: ['', () => true]",
      ),
    ],
    flow: 'complete an upload with an error inside a 200',
    invariant: 'checkUploadsAreDurable',
  },
  'the required fields of a listing': {
    edits: [createEdit('lambda/aws/responses.ts', 'IsTruncated !== undefined', 'true')],
    flow: 'restore the table, and reach expiry behind a maintenance page',
    invariant: 'checkLastCopySurvives',
  },
  'the required status of a deletion': {
    edits: [createEdit('lambda/aws/responses.ts', '$metadata?.httpStatusCode === 204', 'true')],
    flow: 'delete behind a maintenance page',
    invariant: 'checkIsolationAndDeletion',
  },
  'the error for a truncated page with no marker': {
    edits: [createEdit('lambda/aws/pagination.ts', 'throw new', 'return new')],
    flow: 'restore the table, and reach expiry with truncated listings',
    invariant: 'checkLastCopySurvives',
  },
  'the verification of a manifest write': {
    edits: [createEdit('lambda/aws/objects.ts', 'isEtagOfMd5(ETag, body.ContentMD5)', 'true'), SKIP_JOURNAL_MANIFESTS],
    flow: 'store a flipped bit in a manifest',
    invariant: 'checkManifestsAreComplete',
  },
  "the comparison of a copy's ETag with its MD5": {
    edits: [createEdit('lambda/replication/lambda-copy.ts', 'isEtagOfMd5(ETag, object.ContentMD5)', 'true')],
    flow: 'store a flipped bit in a copy',
    invariant: 'checkReplicatedIsTrue',
  },
  "the comparison of the parts' ETags with their MD5s": {
    edits: [createEdit('lambda/replication/multipart-copy.ts', 'etagChain === md5Chain', 'true')],
    flow: 'store a flipped bit in one part of a copy',
    invariant: 'checkReplicatedIsTrue',
  },
  'reading a copy back': {
    edits: [createEdit('lambda/replication/lambda-copy.ts', 'object.etag === verifiedEtag', 'true')],
    flow: 'store a flipped bit in a copy, under a random ETag',
    invariant: 'checkReplicatedIsTrue',
  },
  "the repair after a duplicate invocation's corrupt copy": {
    edits: [createEdit('lambda/replication/copy.ts', 'await recheckIfReplicated(services, file)', 'undefined')],
    flow: 'store a flipped bit over a verified copy',
    invariant: 'checkFilesAreReplicated',
  },
  'the check of an upload against its declared checksum': {
    edits: [createEdit('lambda/files/record.ts', 'isAccepted ? object : undefined', 'object')],
    flow: 'store a flipped bit in an upload',
    invariant: 'checkStoredMatchesDeclaration',
  },
  "the check of completeUpload's crc32 for a single PUT": {
    edits: [createEdit('lambda/files/complete-upload.ts', 'recordCrc32(services, file, crc32)', 'file')],
    flow: 'complete a single PUT with a wrong crc32',
    invariant: 'checkWrongChecksumIsRejected',
  },
};

const REPAIRS: Record<string, Mutation> = {
  'If-None-Match on a server-side copy': {
    edits: [createEdit('lambda/replication/server-side-copy.ts', "IfNoneMatch: '*'")],
    flow: 'copy again from a primary that became corrupt',
    invariant: 'checkLastCopySurvives',
  },
  'hashing both copies before a repair': {
    edits: [
      createEdit(
        'lambda/replication/repair-copies.ts',
        'await selectIntact(context, candidates, expected)',
        'candidates',
      ),
    ],
    flow: 'repair a corrupt primary',
    invariant: 'checkRepairIsComplete',
  },
  "keeping the replica's ETag during a repair": {
    edits: [
      createEdit('lambda/replication/repair.ts', '{ repairing: true }', '{ repairing: true, replicaEtag: undefined }'),
      createEdit('lambda/files/downloads.ts', 'store.name !== prefer', 'false'),
    ],
    flow: 'lose the primary copy during a repair of the replica',
    invariant: 'checkIntactCopyIsServed',
  },
  'the checksum of a copy under another ETag': {
    edits: [createEdit('lambda/files/copy-states.ts', '!hasChecksum(file)', 'true')],
    flow: 'repair from a copy with another ETag and no checksum',
    invariant: 'checkIntactCopyIsServed',
  },
  "the verification of a manifest's content": {
    edits: [createEdit('lambda/replication/manifest-states.ts', "return 'changed'", "return 'ok'")],
    flow: 'repair a truncated manifest',
    invariant: 'checkRepairIsComplete',
  },
  "the server's choice of a repair's direction": {
    edits: [
      createEdit(
        'lambda/replication/repair-copies.ts',
        'const [source, second] = intact;',
        'const [source, second] = intact.length === 1 ? [candidates[0]] : intact;',
      ),
      createEdit(
        'lambda/replication/repair-copies.ts',
        'sourceEtag: etag,\n      expected,',
        'sourceEtag: etag, expected: {},',
      ),
    ],
    flow: 'request a repair of the replica from a corrupt primary',
    invariant: 'checkLastCopySurvives',
  },
};

export const STORAGE_MUTATIONS: Record<string, Mutation> = {
  ...TABLE_RESTORES,
  ...RESPONSE_CHECKS,
  ...REPAIRS,
  'random order ids': {
    edits: [createEdit('lambda/orders/create.ts', 'clock.nonce()', "Buffer.from(accountId).toString('hex')")],
    flow: 'share the replica bucket with a second deployment',
    invariant: 'checkDeploymentsAreIsolated',
  },
  'copying to a changed target': {
    edits: [createEdit('lambda/replication/retarget.ts', "return 'absent'", "return 'verified'")],
    flow: 'change the replica target',
    invariant: 'checkFilesAreReplicated',
  },
  'writing manifests to a changed target': {
    edits: [
      createEdit('lambda/replication/retarget.ts', '!manifests.has(getManifestKey(orderId, set))', 'false'),
      SKIP_JOURNAL_MANIFESTS,
    ],
    flow: 'change the replica target',
    invariant: 'checkManifestsAreComplete',
  },
  'purging while the breaker is open': {
    edits: [createEdit('lambda/replica/client.ts', "kind === 'purge' && replica.allowsPurges", 'false')],
    flow: 'delete from a full replica',
    invariant: 'checkIsolationAndDeletion',
  },
  "the primary's breaker": {
    edits: [createEdit('lambda/replica/client.ts', 'await probePrimary(this.#services)', 'undefined')],
    flow: 'copy in an outage of the primary',
    invariant: 'checkNoAttemptIsSpent',
  },
  'telling a connection reset from a timeout': {
    edits: [createEdit('lambda/aws/errors.ts', "['ECONNRESET', 'EPIPE']", '[]')],
    flow: 'reset one connection to the replica',
    invariant: 'checkReplicaIsNotThrottled',
  },
  'the header that makes GCS list version ids': {
    edits: [createEdit('lambda/aws/s3-client.ts', "headers['x-amz-interop-list-objects-format'] = 'enabled';")],
    flow: 'delete from versioned buckets, one of them GCS',
    invariant: 'checkVersionsArePurged',
  },
  "an admin's completion with the results of an expired lease": {
    edits: [
      createEdit(
        'lambda/jobs/leases.ts',
        "leaseToken === undefined && caller.role !== 'admin'",
        'leaseToken === undefined',
      ),
      createEdit('lambda/jobs/finish.ts', 'assertResultsNotDropped(base, body.leaseToken);'),
    ],
    flow: 'complete as an admin after the lease has expired',
    invariant: 'checkCompletionKeepsResults',
  },
  "the rejection of an admin's completion without the dropped results": {
    edits: [createEdit('lambda/jobs/finish.ts', 'assertResultsNotDropped(base, body.leaseToken);')],
    flow: 'complete as an admin after the sweep has dropped the results',
    invariant: 'checkCompletionKeepsResults',
  },
  'applying a longer retention': {
    edits: [
      createEdit(
        'lambda/orders/retention.ts',
        'planRetention(services, order, combineDeadlines(services.settings, order, Math.max))',
        'planRetention(services, order, order)',
      ),
    ],
    flow: 'remove retentionDays before the purge',
    invariant: 'checkLastCopySurvives',
  },
  'downloads from the replica in an outage of the primary': {
    edits: [
      createEdit(
        'lambda/orders/downloads.ts',
        'const files = (current ?? visible).filter(isStored);',
        'const files = (current ?? []).filter(isStored);',
      ),
    ],
    flow: 'list downloads in an outage of the primary',
    invariant: 'checkDownloadsAreAvailable',
  },
  "ignoring GCS's 404 for a deleted key": {
    edits: [createEdit('lambda/purge/erase.ts', "ignoreErrors('NoSuchKey', 'NoSuchVersion')", 'ignoreErrors()')],
    flow: 'delete a key that is already gone from GCS',
    invariant: 'checkReplicaIsNotProbed',
  },
  'blocking expiry after a change of replica': {
    edits: [
      createEdit('lambda/orders/expire.ts', 'primaryKeys.length > 0 && wasReplacedSince(services, createdAt)', 'false'),
    ],
    flow: 'restore the table to before a payment, and change the replica target',
    invariant: 'checkNoPaidOrderExpires',
  },
  'the later purge passes': {
    edits: [createEdit('lambda/purge/passes.ts', 'nextPass && {', 'undefined && {')],
    flow: 'PUT after the first purge, with no event',
    invariant: 'checkIsolationAndDeletion',
  },
  "the upload URL's If-None-Match": {
    edits: [createEdit('lambda/files/upload-urls.ts', "'if-none-match': '*',")],
    flow: 'PUT other bytes after confirm',
    invariant: 'checkConfirmedBytesAreServed',
  },
  "the sweep's resumption of copies": {
    edits: [createEdit('lambda/sweep/sweep.ts', 'reconcileReplication(run)', 'Promise.resolve(true)')],
    flow: 'suspend a copy in an outage, and resume it',
    invariant: 'checkFilesAreReplicated',
  },
};
