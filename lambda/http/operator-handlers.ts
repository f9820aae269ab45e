import {
  createWebhook,
  deleteWebhook,
  listDeliveries,
  listWebhooks,
  replayDelivery,
  rotateWebhookSecret,
  updateWebhook,
} from '../events/webhooks.ts';
import { getReplicationHealth } from '../replication/health.ts';
import { listReplication } from '../replication/list.ts';
import { repairFiles } from '../replication/repair.ts';
import { retryReplication } from '../replication/retry.ts';
import { verifyReplication } from '../replication/verify.ts';
import type { PartialHandlers } from './handler.ts';

export const operatorHandlers = {
  listReplication: ({ services, query }) => listReplication(services, query),
  getReplicationHealth: ({ services }) => getReplicationHealth(services),
  retryReplication: { execute: ({ services, body, idempotency }) => retryReplication(services, body, idempotency) },
  verifyReplication: ({ services, query }) => verifyReplication(services, query),
  repairReplication: {
    execute: async ({ services, body, idempotency }) => ({
      files: await repairFiles(services, body.files, idempotency),
    }),
  },

  createWebhook: {
    returnsSecret: true,
    execute: ({ services, body, idempotency }) => createWebhook(services, body, idempotency),
  },
  listWebhooks: ({ services }) => listWebhooks(services),
  updateWebhook: {
    execute: ({ services, params, body, idempotency }) => updateWebhook(services, params.id, body, idempotency),
  },
  deleteWebhook: { execute: ({ params, idempotency }) => deleteWebhook(params.id, idempotency) },
  rotateWebhookSecret: {
    returnsSecret: true,
    execute: ({ services, params, idempotency }) => rotateWebhookSecret(services, params.id, idempotency),
  },
  listDeliveries: ({ services, params, query }) => listDeliveries(services, params.id, query),
  replayDelivery: { execute: ({ services, params, idempotency }) => replayDelivery(services, params, idempotency) },
} satisfies PartialHandlers;
