const isChargedOrder = ({ charge }) => charge !== undefined;
const getChargedOrders = ({ orders }) => orders.values().filter(isChargedOrder);
const describeAttempt = (attempt) =>
  `${attempt.submission.name} attempt ${attempt.submission.attempts.indexOf(attempt) + 1}`;
const serializeFiles = (files) =>
  files
    .map(({ name, bytes }) => `${name}:${bytes?.toString('hex', 0, 8)}`)
    .sort()
    .join(' ');

/** The attempt whose own confirm call took the credit. An automatic charge has none. */
const getConfirmingAttempt = ({ request }) => (request?.route === 'confirmOrder' ? request.attempt : undefined);

const wasEdited = ({ versions }) => versions.some(({ request }) => request?.attempt?.editedOrderId);

export function* checkSingleCharge(snapshot) {
  for (const [{ name }, orders] of Map.groupBy(getChargedOrders(snapshot), ({ submission }) => submission)) {
    if (orders.length > 1) yield `${name} was charged for ${orders.map(({ id }) => id).join(' and ')}`;
  }
}

export function* checkPriceShown(snapshot) {
  for (const order of getChargedOrders(snapshot)) {
    const { id, charge, submission } = order;
    const confirmingAttempt = getConfirmingAttempt(charge);
    // An edit of an `autoConfirm` order confirms its own price.
    if (charge.isAutomatic && wasEdited(order)) continue;
    const attempts = confirmingAttempt ? [confirmingAttempt] : submission.attempts;
    const shownPrice = Math.max(0, ...attempts.map(({ shownPrices }) => shownPrices.get(id) ?? 0));
    if (charge.amount > shownPrice) yield `${id} of ${submission.name} showed ${shownPrice} and cost ${charge.amount}`;
  }
}

function computeCharge({ submission, versions, charge }, { price, pricePerFile }) {
  if (submission.user.staff || charge.privileged) return 0;
  const computePrice = ({ row }) => price + pricePerFile * (row.lastInput - row.removedInputs.length);
  const waivedAmounts = versions.filter(({ request }) => request?.route === 'waiveOrder').map(computePrice);
  return Math.max(0, computePrice(versions.at(-1)) - Math.max(0, ...waivedAmounts));
}

/** The charge follows from the price list at the order's creation and the largest waiver. */
export function* checkPriceList(snapshot) {
  const { priceLists } = snapshot;
  for (const order of getChargedOrders(snapshot)) {
    const [{ at, request }] = order.versions;
    const isInEffect = ({ since }, index) =>
      since <= at && (priceLists[index + 1]?.since ?? Infinity) >= request.receivedAt;
    const expectedAmounts = priceLists.filter(isInEffect).map((priceList) => computeCharge(order, priceList));
    if (!expectedAmounts.includes(order.charge.amount))
      yield `${order.id} cost ${order.charge.amount}; expected ${expectedAmounts.join(' or ')}`;
  }
}

/** A selection is current until a later attempt has been shown an order for other files. */
function listCurrentSelections({ submission, charge }) {
  const attempts = submission.attempts.filter(({ files, startedAt }) => files && startedAt <= charge.at);
  const lastAccepted = attempts.findLast(({ firstShownAt }) => firstShownAt < charge.at);
  return attempts
    .filter((attempt) => !(attempt.endedAt < lastAccepted?.startedAt))
    .map(({ files }) => serializeFiles(files));
}

export function* checkChosenFiles(snapshot) {
  for (const order of getChargedOrders(snapshot)) {
    const { id, charge, submission, files } = order;
    const shownFileIds = getConfirmingAttempt(charge)?.shownFileIds;
    if (shownFileIds) {
      const fileIds = files.map((file) => file.id);
      if (String(fileIds) !== String(shownFileIds)) yield `${id} showed ${shownFileIds} and was charged for ${fileIds}`;
    } else if (
      !(charge.isAutomatic && wasEdited(order)) &&
      !listCurrentSelections(order).includes(serializeFiles(files))
    ) {
      yield `${id} of ${submission.name} was charged for [${serializeFiles(files)}], which was not the latest selection`;
    }
  }
}

/** A reported success is a charged order of that submission, with the files of that attempt. */
export function* checkReportedSuccess({ submissions, orders }) {
  for (const attempt of submissions.flatMap(({ attempts }) => attempts)) {
    const { outcome, submission, files } = attempt;
    if (!['paid', 'already_paid'].includes(outcome.type)) continue;
    const order = orders.get(outcome.orderId);
    const report = `${describeAttempt(attempt)} reported ${outcome.orderId} as paid`;
    if (!order?.charge) yield `${report}, but it has no charge`;
    else if (order.submission !== submission) yield `${report}, but it belongs to ${order.submission.name}`;
    else if (
      outcome.type === 'paid' &&
      files &&
      !wasEdited(order) &&
      serializeFiles(files) !== serializeFiles(order.files)
    )
      yield `${report}, but it has other files`;
  }
}

/** Whether the outcome tells the user that nothing was charged, and that nothing will be without another attempt. */
function deniesCharge({ outcome, autoConfirm, tab, submission, startedAt }) {
  // Uppy's Cancel returns at once, and a reload stops the plugin before it has reached the server.
  if (outcome.type === 'cancelled') {
    // A notice is recorded on whichever attempt the tab is showing when it appears.
    const laterAttempts = submission.attempts.filter((other) => other.tab === tab && other.startedAt >= startedAt);
    const wasReportedPaid = submission.attempts.some(
      (other) =>
        other.tab === tab && other.startedAt < startedAt && other.notices.some(({ type }) => type === 'already_paid'),
    );
    return !tab.closed && !wasReportedPaid && laterAttempts.every(({ notices }) => notices.length === 0);
  }
  if (['aborted', 'waiting'].includes(outcome.type)) return true;
  return !autoConfirm && ['insufficient_credit', 'order_changed'].includes(outcome.type);
}

export function* checkDeniedCharge(snapshot) {
  for (const { id, charge, submission, versions } of getChargedOrders(snapshot)) {
    const involvesOrder = (attempt) =>
      attempt.shownPrices.has(id) || attempt.discardedOrderIds?.includes(id) || versions[0].request.attempt === attempt;
    for (const attempt of submission.attempts.filter(deniesCharge).filter(involvesOrder)) {
      const couldCharge = (other) =>
        other !== attempt &&
        !other.editedOrderId &&
        !other.discardedOrderIds &&
        other.startedAt <= charge.at &&
        other.endedAt >= attempt.startedAt;
      // A rejection does not cancel a confirm call that is still in transit.
      const isRejection = !['aborted', 'cancelled'].includes(attempt.outcome.type);
      const wasInTransit = isRejection && charge.request?.route === 'confirmOrder' && charge.request.isDelayed;
      if (!wasInTransit && !submission.attempts.some(couldCharge))
        yield `${describeAttempt(attempt)} ended as ${attempt.outcome.type}, but ${id} was charged`;
    }
  }
}
