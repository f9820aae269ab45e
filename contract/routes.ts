import { type Endpoint, endpoints, type KeyPolicy, type Method } from './endpoints.ts';
import type { Role } from './types/access.ts';
import type { RouteName } from './types/api.ts';

interface ServerRules {
  /** Who may call it besides an admin. */
  roles: readonly Role[] | 'public';
  /** @default 200 */
  status?: 201 | 204;
}

export interface Route extends ServerRules {
  method: Method;
  path: string;
  idempotencyKey?: KeyPolicy;
}

const admin = [] as const;
const owner = ['account'] as const;
const worker = ['worker'] as const;
const uploader = ['account', 'order'] as const;
const anyone = ['account', 'order', 'worker'] as const;

const serverRules: Record<RouteName, ServerRules> = {
  health: { roles: 'public' },
  getCaller: { roles: anyone },
  listKinds: { roles: anyone },
  quote: { roles: owner },

  putAccount: { roles: admin },
  getAccount: { roles: owner },
  eraseAccount: { roles: admin, status: 204 },
  listAccounts: { roles: admin },
  listLedger: { roles: owner },
  addCredits: { roles: admin },
  auditAccount: { roles: admin },

  createKey: { roles: admin, status: 201 },
  listKeys: { roles: admin },
  revokeKey: { roles: admin, status: 204 },
  createOrderToken: { roles: owner, status: 201 },
  listOrderTokens: { roles: owner },
  revokeOrderToken: { roles: owner, status: 204 },

  createOrder: { roles: owner, status: 201 },
  listOrders: { roles: ['account', 'worker'] },
  getOrder: { roles: anyone },
  updateOrder: { roles: uploader },
  editFiles: { roles: uploader },
  signUploads: { roles: anyone },
  completeUpload: { roles: anyone },
  confirmOrder: { roles: uploader },
  cancelOrder: { roles: owner },
  deleteOrder: { roles: owner, status: 204 },
  waiveOrder: { roles: admin },
  refundOrder: { roles: admin },
  getDownload: { roles: anyone },
  listDownloads: { roles: anyone },

  claimNextJob: { roles: worker },
  claimJob: { roles: worker },
  heartbeat: { roles: worker },
  releaseLease: { roles: worker },
  addResults: { roles: worker },
  completeOrder: { roles: worker },
  failOrder: { roles: worker },

  claimNextInspection: { roles: worker },
  claimInspection: { roles: worker },
  reportInspection: { roles: worker },
  retryInspection: { roles: admin },
  claimNextWork: { roles: worker },

  listRetentionChanges: { roles: admin },
  applyRetention: { roles: admin },

  listReplication: { roles: admin },
  getReplicationHealth: { roles: admin },
  retryReplication: { roles: admin },
  verifyReplication: { roles: admin },
  repairReplication: { roles: admin },

  listJournals: { roles: admin },
  verifyJournal: { roles: admin },
  rebuildJournal: { roles: admin },
  startRestore: { roles: admin },
  continueRestore: { roles: admin },

  createWebhook: { roles: admin, status: 201 },
  listWebhooks: { roles: admin },
  updateWebhook: { roles: admin },
  deleteWebhook: { roles: admin, status: 204 },
  rotateWebhookSecret: { roles: admin },
  listDeliveries: { roles: admin },
  replayDelivery: { roles: admin },
};

type RouteOf<Fields extends Endpoint> = Route & { method: Fields[0]; path: Fields[1] } & (Fields['length'] extends 3
    ? { idempotencyKey: KeyPolicy }
    : unknown);

export const routes = Object.fromEntries(
  Object.entries<Endpoint>(endpoints).map(([name, [method, path, idempotencyKey]]) => [
    name,
    { method, path, idempotencyKey, ...serverRules[name as RouteName] },
  ]),
) as { [Name in RouteName]: RouteOf<(typeof endpoints)[Name]> };

type PathParamNames<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | PathParamNames<Rest> : never;
export type PathParams<Name extends RouteName> = Record<PathParamNames<(typeof routes)[Name]['path']>, string>;
