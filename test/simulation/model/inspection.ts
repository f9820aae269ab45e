import { KINDS } from '../actors/plans.ts';
import { listSuccessfulExchanges } from './snapshot.ts';

const serializeIds = (files) => String(files.map(({ id }) => id).sort());

function* listInspectedCharges(snapshot) {
  for (const order of snapshot.orders.filter(({ plan }) => KINDS[plan.kind].inspect))
    for (const charge of snapshot.listLedgerEntries(`charge ${order.id}`)) yield { order, charge };
}

/** Before each charge, an inspector that had claimed exactly the charged files passed them. */
export function* checkChargesAreInspected(snapshot) {
  for (const { order, charge } of listInspectedCharges(snapshot)) {
    const tokens = listSuccessfulExchanges(order, 'claimInspection')
      .filter(({ body }) => serializeIds(body.order.files) === serializeIds(order.inputs))
      .map(({ body }) => body.lease.token);
    const isPass = ({ route, args: [, verdict], requestedAt }) =>
      route === 'reportInspection' &&
      !verdict.rejected &&
      tokens.includes(verdict.leaseToken) &&
      requestedAt <= charge.createdAt;
    if (!order.exchanges.some(isPass)) yield `${order.id} was charged for files that no inspection had passed`;
  }
}

/** A charge is at most `maxPrice`, or else the declared price, unless a confirm named a version that showed as much. */
export function* checkMeasuredPriceIsAccepted(snapshot) {
  for (const { order, charge } of listInspectedCharges(snapshot)) {
    const { kind, units = 0, maxPrice } = order.plan;
    const versions = order.exchanges.flatMap(
      ({ route, args }) => (route === 'confirmOrder' && args[1]?.expectedVersion) || [],
    );
    const shownPrices = listSuccessfulExchanges(order, 'getOrder')
      .filter(({ role, body }) => role === 'account' && versions.includes(body.version))
      .map(({ body }) => body.price);
    const acceptedPrice = Math.max(maxPrice ?? KINDS[kind].price + KINDS[kind].pricePerUnit * units, ...shownPrices);
    if (-charge.amount > acceptedPrice)
      yield `${order.id} was charged ${-charge.amount}, above the accepted ${acceptedPrice}`;
  }
}
