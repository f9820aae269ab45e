import { countValues } from '../../../support/caller.ts';
import * as accounts from './accounts.ts';
import * as charges from './charges.ts';
import { collectOrders } from './history.ts';
import * as requests from './requests.ts';
import * as webhooks from './webhooks.ts';

/** Each yields one message per violation. */
const INVARIANTS = [charges, accounts, requests, webhooks].flatMap(Object.values);

/** Each charged order gets the files that a worker would download. */
async function captureSnapshot({ sim, admin, http, ...context }) {
  const orders = collectOrders(context.commits);
  const { objects } = sim.s3.getContents('primary');
  for (const order of orders.values().filter(({ charge }) => charge)) {
    const { files } = await admin.getOrder(order.id);
    order.files = files.map(({ id, name }) => ({ id, name, bytes: objects.get(`orders/${order.id}/${id}`) }));
  }
  return { ...context, orders, requests: http.requests };
}

/** Compares the users' attempts with the table's history. The model imports no code from `lambda/` or `client/`. */
export async function checkInvariants(context) {
  const snapshot = await captureSnapshot(context);
  const violations = INVARIANTS.flatMap((check) =>
    [...new Set(check(snapshot))].map((detail) => ({ invariant: check.name, detail })),
  );
  const attempts = snapshot.submissions.flatMap((submission) => submission.attempts);
  const counts = {
    submissions: snapshot.submissions.length,
    attempts: attempts.length,
    orders: snapshot.orders.size,
    charges: [...snapshot.orders.values()].filter(({ charge }) => charge).length,
    'API requests': snapshot.requests.length,
    'late repeats': snapshot.requests.filter(({ repeatOf }) => repeatOf).length,
    'webhook requests': snapshot.receiver.requests.length,
  };
  return { violations, counts, outcomes: countValues(attempts.map(({ outcome }) => outcome.type)) };
}
