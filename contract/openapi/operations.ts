import type { BodyOf, RouteName } from '../types/api.ts';
import { exampleIds as ids } from './example-values.ts';

/** `body` is the sample command's. */
export type OperationDoc<Name extends RouteName = RouteName> = [
  summary: string,
  description: string,
  body?: BodyOf<Name>,
];
type Group = { [Name in RouteName]?: OperationDoc<Name> };

const file = { name: 'cube.stl', size: 11 };
const leased = { leaseToken: ids.LEASE_TOKEN };

/** Under the heading that the API reference gives each. */
export const operationDocs: Record<string, Group> = {
  Orders: {
    listKinds: [
      'List the kinds of order, with their prices and slots',
      'Kinds come from the settings. Use them to validate files before an order exists.',
    ],
    quote: [
      'Price a list of files without creating an order',
      'It applies the same rules as creating an order, and writes nothing.',
      { files: [file] },
    ],
    createOrder: [
      'Open an order, and get upload URLs for its first 100 files',
      'PUT each file to its `upload.url`, then confirm. Nothing is charged yet. A repeat with the same `Idempotency-Key` returns the same order.',
      { accountId: ids.ACCOUNT_ID, files: [file], metadata: { case: 1042 } },
    ],
    listOrders: [
      'List orders, newest first',
      "An account sees its own. Admins and workers see every account's. A new order may be missing for a moment.",
    ],
    getOrder: ['Read an order and its files', "Poll it for the job's progress and result. A deleted order gets 404."],
    updateOrder: [
      'Change units, maxPrice or autoConfirm',
      'Only while the order is WAITING. A confirm that names an earlier version is then refused.',
      { maxPrice: 20 },
    ],
    editFiles: [
      'Add, remove or replace files while the order is WAITING',
      'The edit is atomic, and the order is priced again. To replace a file, remove it and add its successor in one call.',
      { remove: [ids.FILE_ID], add: [file] },
    ],
    confirmOrder: [
      'Check that every file is there, take the credit and start the job',
      'It charges once, however often it is called. Call it again while it returns WAITING. Too little credit gets 402.',
      { expectedVersion: 1 },
    ],
    cancelOrder: [
      'Cancel a WAITING order, and purge its files',
      'If its kind has `cancelBeforeClaim`, a paid job that no worker has claimed can be cancelled too, with a refund.',
      { onlyIfWaiting: true },
    ],
    deleteOrder: [
      'Delete an order and purge its files from both stores',
      'It cannot be undone, and is refused while the job runs. Ledger entries stay.',
    ],
    waiveOrder: [
      'Waive the current price of one WAITING order',
      'What a later edit adds to the price is still charged.',
      {},
    ],
    refundOrder: [
      'Return some or all of what a confirmed order was charged',
      'Refunds never exceed the charge, and go back to the credit that paid.',
      { amount: 1, note: 'Goodwill' },
    ],
    listRetentionChanges: [
      'List ended orders that the current retention settings would remove sooner',
      'A shorter retention applies to orders that have already ended only through `applyRetention`.',
    ],
    applyRetention: [
      'Apply the current retention settings to ended orders',
      'It purges or deletes those that are overdue, and schedules the rest.',
      { orderIds: [ids.ORDER_ID] },
    ],
  },
  Files: {
    signUploads: [
      'Get fresh upload URLs, or part URLs and the parts already stored',
      'Use it after a URL has expired, for files beyond the first 100, and for every multipart file.',
      { files: [{ id: ids.FILE_ID }] },
    ],
    completeUpload: [
      'Complete a multipart upload',
      'Call it once every part is stored. For a file that took one PUT, it only records the file.',
      {},
    ],
    getDownload: [
      'Get a URL for one file, from a store that holds it',
      'The object is checked first. If the primary cannot serve it, the replica does.',
    ],
    listDownloads: [
      'Get URLs for every stored file of an order',
      'It lists inputs, then results. A file that no store can serve has `error` in place of `url`.',
    ],
  },
  Jobs: {
    claimNextJob: [
      'Lease the oldest unleased job, if there is one',
      'No other worker gets the job while the lease lasts.',
      { leaseSeconds: 120 },
    ],
    claimJob: [
      'Lease one job',
      'Call it after an `order.confirmed` event. If another worker holds the job, it gets 409 `lease_held`.',
      { leaseSeconds: 120 },
    ],
    claimNextWork: [
      'Lease a job or an inspection, if there is one',
      'One poll serves a worker that does both.',
      { leaseSeconds: 120 },
    ],
    heartbeat: [
      'Extend the lease of a job or an inspection, and report progress',
      'A 409 means that the lease is lost, and the worker should stop.',
      { ...leased, progress: { fraction: 0.4, message: 'Measuring' } },
    ],
    releaseLease: [
      'Give up the lease of a job or an inspection, for another attempt',
      'If an error ends the last attempt, the job fails and is refunded.',
      { ...leased, diagnostics: 'Out of memory' },
    ],
    addResults: [
      'Attach result files, and get their upload URLs',
      'They upload like inputs, and must all be stored before the job is completed.',
      { ...leased, files: [{ name: 'report.pdf', size: 2048 }] },
    ],
    completeOrder: [
      'End a job as COMPLETED, and refund its unused units',
      'The owner then sees `result` and the result files.',
      { ...leased, result: { triangles: 1200 } },
    ],
    failOrder: [
      'End a job as FAILED, and refund its charge',
      'It is not tried again. Its result files are dropped.',
      { ...leased, reason: 'The scan has no triangles.' },
    ],
  },
  Inspections: {
    claimNextInspection: [
      'Lease the oldest unleased inspection, if there is one',
      'An order of a kind with `inspect` needs one as soon as its files are stored.',
      { leaseSeconds: 120 },
    ],
    claimInspection: [
      "Lease one order's inspection",
      'Call it after an `order.inspection_requested` event.',
      { leaseSeconds: 120 },
    ],
    reportInspection: [
      'Report the verdict: the measured units, or the rejected files',
      'If the files have been edited since the claim, it gets 409.',
      { ...leased, units: 4 },
    ],
    retryInspection: ['Request a stalled or failed inspection again, with new attempts', 'Repair the inspector first.'],
  },
  Accounts: {
    putAccount: [
      'Create an account, or set whether it is privileged',
      'You choose the id. A login with a JWT creates its own account.',
      { privileged: false },
    ],
    getAccount: ['Read an account and its balance', 'The balance is always the sum of the ledger.'],
    eraseAccount: [
      "Erase an account's keys, orders and notes, keeping only its ledger's amounts",
      'It cannot be undone, and is refused while a job runs. It may finish in the background: watch `erasure`.',
    ],
    listAccounts: ['List accounts, newest first', 'A new account may be missing for a moment.'],
    listLedger: ["List an account's ledger entries, newest first", 'With `from` and `to`, it is a statement.'],
    addCredits: [
      'Top up an account with credit that may expire, or adjust it by a negative amount',
      "Use the payment's id as the `Idempotency-Key`, so that it counts once.",
      { amount: 100, note: 'Invoice 2041' },
    ],
    auditAccount: [
      "Check one page of an account's ledger against its balance, grants and orders",
      'It lists only differences, and is safe under live traffic.',
    ],
  },
  Access: {
    getCaller: ["Describe the caller's credential", 'Use it to check a key, a token or a JWT.'],
    createKey: [
      'Create a key, which is shown once',
      'Tollgate stores only its hash.',
      { role: 'account', accountId: ids.ACCOUNT_ID, label: 'Web shop' },
    ],
    listKeys: ['List keys, without their secrets', 'Order tokens are listed by order.'],
    revokeKey: ['Revoke a key or an order token', 'It may work for ten more seconds.'],
    createOrderToken: [
      'Create a token that gives access to one order only',
      'Give it to a browser, so that your own key stays on your server.',
      { expiresInSeconds: 3600 },
    ],
    listOrderTokens: ["List an order's live tokens, without their secrets", 'Expired tokens are omitted.'],
    revokeOrderToken: ["Revoke one of an order's tokens", 'It may work for ten more seconds.'],
  },
  Replication: {
    listReplication: [
      'List stored files by replication status, oldest first',
      'Each has its attempts and its last error.',
    ],
    getReplicationHealth: [
      "Read the backlog, the breakers and the journal's lag",
      'The figures are measured during the call.',
    ],
    retryReplication: [
      'Send FAILED files again: all, those of one order, or one',
      'Each gets a full set of attempts.',
      { orderId: ids.ORDER_ID },
    ],
    verifyReplication: [
      'Compare one page of files with both stores',
      "It compares sizes, ETags and the stores' checksums, and changes nothing.",
    ],
    repairReplication: [
      'Check both copies of a file and its manifest, and rewrite whichever is damaged',
      'A copy is overwritten only from one that passes its checksum.',
      { files: [{ orderId: ids.ORDER_ID, fileId: ids.FILE_ID }] },
    ],
  },
  Journal: {
    listJournals: [
      'List the other journals in the replica',
      'Each belongs to another deployment, or to an earlier state of this one.',
    ],
    verifyJournal: [
      "Compare this deployment's journal with its table",
      'Call it with each `cursor` until there is none. It lists only problems.',
      {},
    ],
    rebuildJournal: [
      'Begin a new journal, and copy the table to it',
      'Use it when the journal is damaged. The old one is left in the replica.',
    ],
    startRestore: [
      'Begin or resume a restore from a journal',
      'It changes no account or order. Go on with `continueRestore`.',
    ],
    continueRestore: [
      'Do the next few seconds of a restore',
      'Call it until `status` is PLANNED or, with `apply`, DONE.',
      { apply: false },
    ],
  },
  Webhooks: {
    createWebhook: [
      'Add an endpoint, and get its secret',
      'Requests follow Standard Webhooks, and are retried for three days.',
      { url: 'https://example.com/hooks/tollgate', events: ['order.completed'] },
    ],
    listWebhooks: ['List endpoints', 'It shows which are failing or disabled.'],
    updateWebhook: [
      'Enable or disable an endpoint',
      'Events in between can be replayed afterwards.',
      { enabled: true },
    ],
    deleteWebhook: ['Remove an endpoint and stop its retries', 'Its delivery log goes too.'],
    rotateWebhookSecret: ['Get a new secret', 'The old one also signs for a day.'],
    listDeliveries: ["List an endpoint's deliveries, newest first", 'They are kept for 30 days.'],
    replayDelivery: ['Send an event to an endpoint again', 'The endpoint must be enabled.'],
  },
  Service: {
    health: ['Check that the API responds', 'It needs no key, and reads no store.'],
  },
};
