import { awaitsAcceptance } from '../../../client/api/confirm.ts';
import { formatCount } from '../../../client/format.ts';
import { type CallOptions, type Confirmation, hasCode, type Order } from '../../../client/node/index.ts';
import { CliError, exitCodes } from '../../errors.ts';
import { printDiagnostic } from '../../terminal.ts';
import { createAdminClient, type OutputFlags } from './command.ts';
import { printOrder } from './order-output.ts';

interface VersionFlags extends OutputFlags {
  expectedVersion?: number;
}

interface VersionedRequest {
  send(expectedVersion: number): Promise<Order>;
  isApplied(order: Order): boolean;
  /** Throws if `order` needs an explicit `--expected-version`. */
  assertCurrentVersionAllowed?(order: Order): void;
}

function formatPrice({ version, fileCount, price, waivedAmount }: Order): string {
  const waiver = waivedAmount ? `, of which up to ${waivedAmount} is waived` : '';
  return `Version ${version} has ${formatCount(fileCount, 'file')} and costs ${formatCount(price, 'credit')}${waiver}.`;
}

/** Sends the request for `--expected-version`, or else for the current version, whose price it prints first. */
async function sendForVersion(
  id: string,
  { signal }: CallOptions,
  flags: VersionFlags,
  request: VersionedRequest,
): Promise<Order> {
  let { expectedVersion } = flags;
  let shownOrder: Order | undefined;
  if (expectedVersion === undefined) {
    shownOrder = await createAdminClient().getOrder(id, { signal });
    expectedVersion = shownOrder.version;
    printDiagnostic(formatPrice(shownOrder));
    request.assertCurrentVersionAllowed?.(shownOrder);
  }
  try {
    return await request.send(expectedVersion);
  } catch (error) {
    // The first run raised `version`, so a repeat with the same arguments sends another body under the same key.
    if (hasCode(error, 'idempotency_mismatch') && shownOrder && request.isApplied(shownOrder)) return shownOrder;
    if (!hasCode(error, 'order_changed')) throw error;
    const changedOrder = await createAdminClient().getOrder(id, { signal });
    printOrder(changedOrder, flags);
    throw new CliError(
      `Order ${id} has changed since version ${expectedVersion}; nothing was charged or waived. ${formatPrice(changedOrder)}`,
      `To accept it, repeat the command with --expected-version ${changedOrder.version}`,
    );
  }
}

function createWaitingError(id: string, { reason, missing }: Confirmation & { status: 'WAITING' }): CliError {
  const showCommand = `\`tollgate orders show ${id}\``;
  const createError = (state: string, advice: string): CliError =>
    new CliError(`Order ${id} ${state}. Nothing was charged.`, advice);
  switch (reason) {
    case undefined:
      return createError(`is missing ${formatCount(missing.length, 'file')}`, `${showCommand} lists them as PENDING.`);
    case 'inspection_pending':
      return createError('is being inspected', `${showCommand} prints the verdict once there is one.`);
    case 'inspection_stalled':
      return createError('has a stalled inspection', 'Check that a worker inspects its kind.');
    case 'inspection_failed':
      return createError(
        'has a failed inspection',
        `Read the diagnostics in ${showCommand}, then run \`tollgate orders retry-inspection ${id}\`.`,
      );
  }
}

export function confirmOrder(id: string, options: CallOptions, flags: VersionFlags): Promise<Order> {
  return sendForVersion(id, options, flags, {
    isApplied: (order) => order.confirmedAt !== undefined,
    assertCurrentVersionAllowed(order) {
      if (!awaitsAcceptance(order)) return;
      throw new CliError(
        `The customer has not accepted the price of order ${id}. Nothing was charged.`,
        `To accept it on their behalf, repeat the command with --expected-version ${order.version}`,
        exitCodes.priceNotAccepted,
      );
    },
    async send(expectedVersion) {
      const response = await createAdminClient().confirmOrder(id, { expectedVersion, ...options });
      switch (response.status) {
        case 'PROCESSING':
          return response.order;
        case 'ALREADY_DONE':
          return createAdminClient().getOrder(id, { signal: options.signal });
        case 'WAITING':
          throw createWaitingError(id, response);
      }
    },
  });
}

export function waiveOrder(id: string, options: CallOptions, flags: VersionFlags): Promise<Order> {
  return sendForVersion(id, options, flags, {
    isApplied: (order) => order.waivedAmount !== undefined,
    send: (expectedVersion) => createAdminClient().waiveOrder(id, { expectedVersion, ...options }),
  });
}
