import type { RouteName } from './types/api.ts';

export type Method = 'GET' | 'PUT' | 'POST' | 'PATCH' | 'DELETE';

/**
 * Set on every route that changes something. `optional`: the call moves an order or a file to a state that it never
 * leaves, or only extends a lease, so a retry is safe without a key. `recommended`: a retry needs one, and the SDK
 * generates it.
 */
export type KeyPolicy = 'optional' | 'recommended' | 'required';

export type Endpoint = readonly [method: Method, path: string, idempotencyKey?: KeyPolicy];

/** The part of `routes` that a client needs. It is separate and terse, because the browser client bundles it. */
export const endpoints = {
  health: ['GET', '/health'],
  getCaller: ['GET', '/v1/me'],
  listKinds: ['GET', '/v1/kinds'],
  quote: ['POST', '/v1/quotes'],

  putAccount: ['PUT', '/v1/accounts/{id}', 'recommended'],
  getAccount: ['GET', '/v1/accounts/{id}'],
  eraseAccount: ['DELETE', '/v1/accounts/{id}', 'recommended'],
  listAccounts: ['GET', '/v1/accounts'],
  listLedger: ['GET', '/v1/accounts/{id}/ledger'],
  addCredits: ['POST', '/v1/accounts/{id}/credits', 'required'],
  auditAccount: ['GET', '/v1/accounts/{id}/audit'],

  createKey: ['POST', '/v1/keys', 'recommended'],
  listKeys: ['GET', '/v1/keys'],
  revokeKey: ['DELETE', '/v1/keys/{id}', 'recommended'],
  createOrderToken: ['POST', '/v1/orders/{id}/tokens', 'recommended'],
  listOrderTokens: ['GET', '/v1/orders/{id}/tokens'],
  revokeOrderToken: ['DELETE', '/v1/orders/{id}/tokens/{tokenId}', 'recommended'],

  createOrder: ['POST', '/v1/orders', 'recommended'],
  listOrders: ['GET', '/v1/orders'],
  getOrder: ['GET', '/v1/orders/{id}'],
  updateOrder: ['PATCH', '/v1/orders/{id}', 'recommended'],
  editFiles: ['PATCH', '/v1/orders/{id}/files', 'recommended'],
  signUploads: ['POST', '/v1/orders/{id}/uploads'],
  completeUpload: ['POST', '/v1/orders/{id}/files/{fileId}/complete', 'optional'],
  confirmOrder: ['POST', '/v1/orders/{id}/confirm', 'optional'],
  cancelOrder: ['POST', '/v1/orders/{id}/cancel', 'optional'],
  deleteOrder: ['DELETE', '/v1/orders/{id}', 'recommended'],
  waiveOrder: ['POST', '/v1/orders/{id}/waive', 'recommended'],
  refundOrder: ['POST', '/v1/orders/{id}/refund', 'required'],
  getDownload: ['GET', '/v1/orders/{id}/files/{fileId}/download'],
  listDownloads: ['GET', '/v1/orders/{id}/downloads'],

  claimNextJob: ['POST', '/v1/jobs/claim', 'recommended'],
  claimJob: ['POST', '/v1/orders/{id}/claim', 'recommended'],
  heartbeat: ['POST', '/v1/orders/{id}/heartbeat', 'optional'],
  releaseLease: ['POST', '/v1/orders/{id}/release', 'recommended'],
  addResults: ['POST', '/v1/orders/{id}/results', 'recommended'],
  completeOrder: ['POST', '/v1/orders/{id}/complete', 'optional'],
  failOrder: ['POST', '/v1/orders/{id}/fail', 'optional'],

  claimNextInspection: ['POST', '/v1/inspections/claim', 'recommended'],
  claimInspection: ['POST', '/v1/orders/{id}/inspection/claim', 'recommended'],
  reportInspection: ['POST', '/v1/orders/{id}/inspection', 'recommended'],
  retryInspection: ['POST', '/v1/orders/{id}/inspection/retry', 'recommended'],
  claimNextWork: ['POST', '/v1/work/claim', 'recommended'],

  listRetentionChanges: ['GET', '/v1/retention'],
  applyRetention: ['POST', '/v1/retention/apply', 'recommended'],

  listReplication: ['GET', '/v1/replication'],
  getReplicationHealth: ['GET', '/v1/replication/health'],
  retryReplication: ['POST', '/v1/replication/retry', 'recommended'],
  verifyReplication: ['GET', '/v1/replication/verify'],
  repairReplication: ['POST', '/v1/replication/repair', 'recommended'],

  listJournals: ['GET', '/v1/journals'],
  verifyJournal: ['POST', '/v1/journals/verify'],
  rebuildJournal: ['POST', '/v1/journals/rebuild', 'recommended'],
  startRestore: ['PUT', '/v1/journals/{id}/restore'],
  continueRestore: ['POST', '/v1/journals/{id}/restore'],

  createWebhook: ['POST', '/v1/webhooks', 'recommended'],
  listWebhooks: ['GET', '/v1/webhooks'],
  updateWebhook: ['PATCH', '/v1/webhooks/{id}', 'recommended'],
  deleteWebhook: ['DELETE', '/v1/webhooks/{id}', 'recommended'],
  rotateWebhookSecret: ['POST', '/v1/webhooks/{id}/rotate', 'recommended'],
  listDeliveries: ['GET', '/v1/webhooks/{id}/deliveries'],
  replayDelivery: ['POST', '/v1/webhooks/{id}/deliveries/{eventId}/replay', 'recommended'],
} as const satisfies Record<RouteName, Endpoint>;
