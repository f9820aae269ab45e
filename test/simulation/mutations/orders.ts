import { createEdit, type Mutation } from './mutation.ts';
import { BASE, CANCEL_AT_CONFIRM, CHECKOUT, OVER_QUOTA, UNPAID } from './profiles.ts';

export const ORDER_MUTATIONS: Record<string, Mutation> = {
  "the condition on the order's version": {
    edits: [createEdit('lambda/orders/commit.ts', 'before ? { version: before.version } : IS_NEW', 'undefined')],
    flow: 'cancel while the transaction of a confirm is delayed',
    invariant: 'checkCredits',
  },
  'the outbox row': {
    edits: [
      createEdit('lambda/orders/commit.ts', '[...eventTasks, ...purges,', '[...purges,'),
      createEdit('lambda/jobs/resend.ts', 'if (isQueueEmpty)', 'if (false)'),
    ],
    flow: 'confirm with no event',
    invariant: 'checkJobDelivery',
  },
  "the sweep's reconciliation of WAITING orders": {
    edits: [createEdit('lambda/sweep/orders.ts', 'reconcileWaitingOrder(services, order.id)', 'Promise.resolve()')],
    flow: 'autoConfirm by the sweep',
    invariant: 'checkJobDelivery',
  },
  'resending an unclaimed job': {
    edits: [createEdit('lambda/jobs/resend.ts', 'if (isQueueEmpty)', 'if (false)')],
    flow: 'lose the job message',
    invariant: 'checkJobDelivery',
  },
  "autoConfirm's expectedVersion": {
    edits: [createEdit('lambda/orders/auto-confirm.ts', '{ expectedVersion: order.version }', '{}')],
    flow: 'turn autoConfirm off during ingest',
    invariant: 'checkNothingIsCharged',
  },
  'the condition on the idempotency record': {
    edits: [createEdit('lambda/idempotency/idempotency.ts', 'outcome), when: IS_NEW }', 'outcome) }')],
    flow: 'send a create and a top-up twice concurrently',
    invariant: 'checkCredits',
  },
  'the 422 for a key with another body': {
    edits: [
      createEdit('lambda/idempotency/idempotency.ts', 'this.#found?.requestDigest === request.requestDigest', 'true'),
    ],
    flow: "reuse an edit's key with another body",
    invariant: 'checkKeyReuseIsRejected',
  },
  'the precedence of the idempotency record over validation': {
    edits: [
      createEdit(
        'lambda/idempotency/idempotency.ts',
        "if (lookup.status === 'rejected')",
        "if (execution.status === 'rejected') throw execution.reason;\nif (lookup.status === 'rejected')",
      ),
    ],
    flow: 'repeat a create after its kind is restricted',
    invariant: 'checkRepeatsAreReplayed',
  },
  'the webhook limit as a condition of the transaction': {
    edits: [createEdit('lambda/events/webhooks.ts', 'createdCount: atMost(list.createdCount + freeCount - 1)')],
    flow: 'create webhooks concurrently at the limit',
    invariant: 'checkWebhookLimit',
  },
  'the rejection of a draft with autoConfirm': {
    edits: [createEdit('lambda/orders/create.ts', 'input.draft && autoConfirm', 'false')],
    profile: { ...CHECKOUT, autoConfirmProbability: 1 },
    invariant: 'checkChosenFiles',
  },
  "the server's check of expectedVersion": {
    edits: [createEdit('lambda/orders/confirm.ts', 'assertTermsUnchanged(order, expectedVersion);')],
    profile: CHECKOUT,
    invariant: 'checkPriceShown',
  },
  "an order's own price list": {
    edits: [
      createEdit('lambda/model/pricing.ts', 'calculatePrice(priceList, fileCount', 'calculatePrice(kind, fileCount'),
    ],
    profile: { ...CHECKOUT, operatorActions: ['raisePrices', 'raisePrices'] },
    invariant: 'checkPriceList',
  },
  'a waiver that survives an edit': {
    edits: [
      createEdit('lambda/model/pricing.ts', '(getWaiverLimit(order) ?? 0));', '(order.waived ? order.price : 0));'),
    ],
    profile: { ...CHECKOUT, userCount: 4 },
    invariant: 'checkPriceShown',
  },
  "the unlimited waiver of a staff member's order": {
    edits: [createEdit('lambda/orders/create.ts', 'caller.staff ? limits.amount', 'caller.staff ? 1')],
    profile: { ...CHECKOUT, staffProbability: 1 },
    invariant: 'checkPriceList',
  },
  'the new version after updateOrder': {
    edits: [createEdit('lambda/orders/update.ts', 'termsVersion: order.version + 1,')],
    profile: CANCEL_AT_CONFIRM,
    invariant: 'checkDeniedCharge',
  },
  'oldest-first payment': {
    edits: [createEdit('lambda/orders/confirm.ts', '!order.autoConfirm || amount === 0', 'true')],
    profile: { ...UNPAID, userCount: 1, concurrency: [5], initialBalances: [3], actions: ['reorderFiles'] },
    invariant: 'checkPaymentOrder',
  },
  'the payment task': {
    edits: [createEdit('lambda/orders/payments.ts', 'await tryAutoConfirm(services, order);')],
    profile: { ...UNPAID, actions: ['reorderFiles'] },
    invariant: 'checkPaymentProgress',
  },
  maxUnfundedBytes: {
    edits: [
      createEdit('lambda/orders/quota.ts', "caller.role === 'admin' || (addedBytes <= 0 && addedCredits <= 0)", 'true'),
    ],
    profile: OVER_QUOTA,
    invariant: 'checkUnfundedBytes',
  },
  'maxUnfundedBytes as a condition of the transaction': {
    edits: [createEdit('lambda/orders/quota.ts', 'chargeableBytes: absentOrAtMost(maxBytes - addedBytes)')],
    profile: OVER_QUOTA,
    invariant: 'checkUnfundedBytes',
  },
  'the rejection of unfunded downloads': {
    edits: [createEdit('lambda/orders/downloads.ts', "isExempt || order.status !== 'WAITING'", 'true')],
    profile: { ...UNPAID, actions: ['downloadOrder'] },
    invariant: 'checkUnfundedDownloads',
  },
  'the idempotency record': {
    edits: [createEdit('lambda/http/command.ts', 'sentKey ?? services.clock.nonce()', 'services.clock.nonce()')],
    profile: { ...BASE, userCount: 1, repeatProbability: 1 },
    invariant: 'checkRepeatedResponses',
  },
  'the idempotency record of a request that changed nothing': {
    edits: [
      createEdit('lambda/idempotency/idempotency.ts', 'else await this.write(operation.replay ? undefined : result);'),
    ],
    flow: 'repeat a redundant waiver after an edit',
    invariant: 'checkRepeatsAreReplayed',
  },
  "a token's revocation": {
    edits: [
      createEdit(
        'lambda/access/order-tokens.ts',
        '!(await removeKey(services, tokenId, { orderId }, idempotency))',
        'false',
      ),
    ],
    profile: CHECKOUT,
    invariant: 'checkRevokedTokens',
  },
  'signatures by every replaced secret': {
    edits: [createEdit('lambda/events/webhooks.ts', '{ secret, previous, older }', '{ secret, previous }')],
    profile: { ...UNPAID, operatorActions: ['rotateSecret', 'rotateSecret', 'rotateSecret'] },
    invariant: 'checkWebhookSignatures',
  },
  'disabling an endpoint that returns 410': {
    edits: [createEdit('lambda/events/webhook-delivery.ts', 'attempt.statusCode === HTTP_GONE', 'false')],
    profile: { ...UNPAID, operatorActions: ['respondGone', 'respondGone'] },
    invariant: 'checkGoneEndpoint',
  },
  "honouring an endpoint's Retry-After": {
    edits: [createEdit('lambda/events/webhook-delivery.ts', 'response.retryAt ?? 0', '0')],
    profile: { ...UNPAID, operatorActions: ['respondThrottled', 'respondThrottled'] },
    invariant: 'checkRetryAfter',
  },
};
