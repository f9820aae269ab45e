import { replayCommits } from './history.ts';

const sumBy = (items, getValue) => items.reduce((total, item) => total + getValue(item), 0);
const getAmountDue = ({ price, waiverLimit = 0 }) => Math.max(0, price - waiverLimit);
const getWaitingOrders = (orders, id: string) =>
  [...orders.values()].filter(({ accountId, status }) => accountId === id && status === 'WAITING');
const isUnpaid = ({ autoConfirm, paymentRequiredAt }) => autoConfirm && paymentRequiredAt !== undefined;

/** An `autoConfirm` order overtakes an older unpaid one only if the balance covers both. */
export function* checkPaymentOrder({ commits }) {
  for (const { changes, orders, accounts, orderChange } of replayCommits(commits)) {
    if (!orderChange?.after.autoConfirm || !changes.some(({ after }) => after?.type === 'charge' && after.amount < 0))
      continue;
    const { id, accountId, createdAt } = orderChange.after;
    const olderOrders = getWaitingOrders(orders, accountId).filter(
      (order) => isUnpaid(order) && order.createdAt < createdAt,
    );
    if (accounts.get(accountId).balance < sumBy(olderOrders, getAmountDue))
      yield `${id} was paid before the older ${olderOrders.map((order) => order.id)}`;
  }
}

export function* checkPaymentProgress({ commits }) {
  const { orders, accounts } = [...replayCommits(commits)].at(-1);
  for (const [accountId, { balance }] of accounts) {
    const [oldest] = getWaitingOrders(orders, accountId)
      .filter(isUnpaid)
      .sort((a, b) => a.createdAt - b.createdAt || a.id.localeCompare(b.id));
    if (oldest && getAmountDue(oldest) <= balance)
      yield `${oldest.id} is left unpaid: it costs ${getAmountDue(oldest)}, and the balance is ${balance}`;
  }
}

function getUnfundedOrders({ orders, accounts }, accountId: string) {
  const { balance, privileged } = accounts.get(accountId);
  const payableOrders = getWaitingOrders(orders, accountId).filter((order) => getAmountDue(order) > 0);
  return privileged || balance >= sumBy(payableOrders, getAmountDue) ? [] : payableOrders;
}

export function* checkUnfundedBytes({ commits, settings }) {
  for (const commit of replayCommits(commits)) {
    const { before, after } = commit.orderChange ?? {};
    if (!after || after.totalBytes <= (before?.totalBytes ?? 0) || getAmountDue(after) === 0) continue;
    const byteCount = sumBy(getUnfundedOrders(commit, after.accountId), ({ totalBytes }) => totalBytes);
    if (byteCount > settings.maxUnfundedBytes)
      yield `${after.id} raised the unfunded bytes of ${after.accountId} to ${byteCount}, above ${settings.maxUnfundedBytes}`;
  }
}

/** A download is rejected if its order was unfunded from before the request until after the response. */
export function* checkUnfundedDownloads({ commits, requests }) {
  const downloads = requests.filter(
    ({ route, status, output }) => route === 'listDownloads' && status === 200 && output.items.some(({ url }) => url),
  );
  for (const { resourceId, receivedAt, respondedAt, invocation } of downloads) {
    let wasFunded = false;
    for (const commit of replayCommits(commits.filter(({ at }) => at <= respondedAt))) {
      const order = commit.orders.get(resourceId);
      const isFunded = !order || !getUnfundedOrders(commit, order.accountId).includes(order);
      wasFunded = isFunded || (wasFunded && commit.at >= receivedAt);
    }
    if (!wasFunded) yield `${invocation.label} signed downloads for the unfunded ${resourceId}`;
  }
}
