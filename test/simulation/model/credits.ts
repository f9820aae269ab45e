import { measureUnits } from '../actors/inspector.ts';
import { KINDS } from '../actors/plans.ts';
import { listSuccessfulExchanges, wasRequested } from './snapshot.ts';

const CONFIRMED_STATUSES = ['PROCESSING', 'COMPLETED', 'FAILED'];
const sumAmounts = (entries) => entries.reduce((total, { amount }) => total + amount, 0);

/** Every status after WAITING that a response reported for `order`. */
function listReportedStatuses(order) {
  return order.exchanges
    .filter(({ status }) => status === 200)
    .map(({ route, body }) =>
      route === 'confirmOrder' ? (body.orderStatus ?? body.status) : (body.order ?? body).status,
    )
    .filter((status) => [...CONFIRMED_STATUSES, 'CANCELLED', 'EXPIRED'].includes(status));
}

/** A waiver covers the price at that time. A plan waives between two edits, never during one. */
function getWaivedAmount(order, computePrice: (fileCount: number) => number) {
  const waiver = listSuccessfulExchanges(order, 'waiveOrder').at(-1);
  if (!waiver) return 0;
  const wasListed = ({ set, addedAt, removedAt = Infinity }) =>
    set === 'inputs' && addedAt <= waiver.requestedAt && removedAt > waiver.requestedAt;
  return computePrice([...order.files.values()].filter(wasListed).length);
}

function listAllowedCharges({ actorLog }, order) {
  const { price, pricePerFile, pricePerUnit = 0, inspect } = KINDS[order.plan.kind];
  const units = inspect ? measureUnits(order.inputs) : (order.plan.units ?? 0);
  const computePrice = (fileCount: number) => price + pricePerFile * fileCount + pricePerUnit * units;
  const wasPrivileged = actorLog.exchanges.some(
    ({ route, args }) => route === 'putAccount' && args[0] === order.accountId && args[1].privileged,
  );
  const amountDue = Math.max(0, computePrice(order.inputs.length) - getWaivedAmount(order, computePrice));
  return [amountDue, ...(wasPrivileged ? [0] : [])];
}

function* checkOrderCharges(snapshot, order) {
  const { id, status } = order;
  const [charges, refunds] = [snapshot.listLedgerEntries(`charge ${id}`), snapshot.listLedgerEntries(`refund ${id}`)];
  const wasConfirmed = CONFIRMED_STATUSES.includes(status) || order.isPaidCancellation;
  for (const reportedStatus of new Set(listReportedStatuses(order))) {
    if (reportedStatus === 'PROCESSING' ? !wasConfirmed : reportedStatus !== status)
      yield `${id} was reported as ${reportedStatus}, and ended ${status}`;
  }
  if (listSuccessfulExchanges(order, 'confirmOrder').filter(({ body }) => body.status === 'PROCESSING').length > 1)
    yield `two responses reported that their request confirmed ${id}`;
  if (wasConfirmed && !order.plan.autoConfirm && !wasRequested(order, 'confirmOrder'))
    yield `${id} is ${status}, with no confirm request and no autoConfirm`;
  if (charges.length !== Number(wasConfirmed)) yield `${id} is ${status}, with ${charges.length} charges`;
  if (charges.length > 0 && !listAllowedCharges(snapshot, order).includes(-sumAmounts(charges)))
    yield `${id} was charged ${-sumAmounts(charges)}, not ${listAllowedCharges(snapshot, order)[0]}`;
  if ([...charges, ...refunds].some(({ pk }) => pk !== `LEDGER#${order.accountId}`))
    yield `${id} is in another account's ledger`;
}

function* checkAccountBalance(snapshot, accountId: string) {
  const [{ balance }] = snapshot.listPartition(`ACCOUNT#${accountId}`);
  const ledger = snapshot.listPartition(`LEDGER#${accountId}`);
  if (balance !== sumAmounts(ledger))
    yield `${accountId} has ${balance}, and its ledger adds up to ${sumAmounts(ledger)}`;
  const requests = snapshot.actorLog.exchanges.filter(
    ({ route, args }) => route === 'addCredits' && args[0] === accountId,
  );
  for (const { note, amount } of new Map(requests.map(({ args }) => [args[1].note, args[1]])).values()) {
    const statuses = requests.filter(({ args }) => args[1].note === note).map(({ status }) => status);
    const allowedAmounts = statuses.includes(200)
      ? [amount]
      : [0, ...(statuses.some((status) => status >= 500) ? [amount] : [])];
    const creditedAmount = sumAmounts(ledger.filter((entry) => entry.note === note));
    if (!allowedAmounts.includes(creditedAmount))
      yield `${accountId} got ${creditedAmount} from a top-up of ${amount} that returned ${statuses}`;
  }
  for (const { id, type, orderId, note } of ledger) {
    if (
      type !== 'expiry' &&
      !snapshot.actorLog.orders.has(orderId) &&
      !requests.some(({ args }) => args[1].note === note)
    )
      yield `ledger entry ${id} matches no order or top-up`;
  }
}

export function* checkCredits(snapshot) {
  if (snapshot.lowestBalance < 0) yield `a balance fell to ${snapshot.lowestBalance}`;
  for (const { sk, id } of snapshot.rows) {
    if (sk === '#ORDER' && !snapshot.actorLog.orders.has(id)) yield `a repeated request made the second order ${id}`;
  }
  for (const order of snapshot.orders) yield* checkOrderCharges(snapshot, order);
  for (const accountId of snapshot.actorLog.accounts) yield* checkAccountBalance(snapshot, accountId);
}

export function* checkJobDelivery(snapshot) {
  for (const { id, status, mayStayWaiting, isPaidCancellation } of snapshot.orders) {
    const events = new Set(snapshot.listJobMessages(id).map(({ body }) => JSON.parse(body).id));
    const expectedCount = isPaidCancellation ? Math.min(events.size, 1) : Number(CONFIRMED_STATUSES.includes(status));
    if (events.size !== expectedCount)
      yield `${id} is ${status}, and reached the worker under ${events.size} event ids`;
    if (status === 'PROCESSING' || (status === 'WAITING' && !mayStayWaiting)) yield `${id} is still ${status}`;
  }
  const eventIds = snapshot.orders
    .flatMap(({ id }) => snapshot.listJobMessages(id).slice(0, 1))
    .map(({ body }) => JSON.parse(body).id);
  if (new Set(eventIds).size < eventIds.length) yield 'two orders share an event id';
}
