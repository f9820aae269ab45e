import { formatBytes, formatJobProgress } from '../../../client/format.ts';
import type { Order, OrderFile } from '../../../contract/types/orders.ts';
import { printDiagnostic, printLine } from '../../terminal.ts';
import type { OutputFlags } from './command.ts';
import { type Columns, printRecord, printTable } from './output.ts';

function formatInspection({ inspection }: Order): string | undefined {
  if (!inspection) return undefined;
  const { status, stalledAt } = inspection;
  switch (status) {
    case 'PENDING':
    case 'RUNNING':
      return stalledAt ? `${status} (stalled)` : status;
    case 'AWAITING_FILES':
    case 'PASSED':
    case 'REJECTED':
    case 'FAILED':
      return status;
  }
}

export const orderColumns: Columns<Order> = {
  id: (order) => order.id,
  status: (order) => order.status,
  account: (order) => order.accountId,
  kind: (order) => order.kind,
  files: (order) => order.fileCount,
  size: (order) => formatBytes(order.totalBytes),
  units: (order) => order.units,
  price: (order) => order.price,
  charged: (order) => order.charged,
  refunded: (order) => order.refunded,
  created: (order) => order.createdAt,
  inspection: formatInspection,
  progress: (order) => order.progress && formatJobProgress(order.progress),
  reference: (order) => order.reference,
};

export const orderFields: Columns<Order> = {
  ...orderColumns,
  'stalled since': (order) => order.inspection?.stalledAt,
  inspected: (order) => order.inspection?.inspectedAt,
  'declared units': (order) => order.inspection?.declaredUnits,
  'max price': (order) => order.maxPrice,
  'awaits acceptance': (order) => order.priceAcceptanceRequired,
  version: (order) => order.version,
  'used units': (order) => order.usedUnits,
  unit: (order) => order.unit,
  'price per unit': (order) => order.pricePerUnit,
  waived: (order) => order.waived || undefined,
  'waived amount': (order) => order.waivedAmount,
  'auto-confirm': (order) => order.autoConfirm || undefined,
  'missing slots': (order) => order.missingSlots.join(', ') || undefined,
  expires: (order) => order.expiresAt,
  'expiry blocked': (order) => order.expiryBlockedAt,
  confirmed: (order) => order.confirmedAt,
  claimed: (order) => order.claimedAt,
  attempt: (order) => order.attempt,
  'next attempt': (order) => order.retryAt,
  deadline: (order) => order.deadlineAt,
  ended: (order) => order.endedAt,
  purged: (order) => order.purgedAt,
  'delete at': (order) => order.deleteAt,
  metadata: (order) => JSON.stringify(order.metadata),
  result: (order) => JSON.stringify(order.result),
  reason: (order) => order.reason,
};

const fileColumns: Columns<OrderFile> = {
  status: (file) => file.status,
  replication: (file) => file.replication?.status,
  size: (file) => formatBytes(file.size),
  slot: (file) => file.slot,
  name: (file) => file.name,
};

export const EXPIRY_BLOCKED_ADVICE: string =
  'The stores show that such an order was confirmed, as after a table restore. ' +
  'Run `orders confirm` to charge and process it, `orders waive` first to process it without a charge, or `orders cancel` to erase its files.';

function printWorkerReports({ inspection, files, diagnostics }: Order): void {
  if (inspection?.rejected) {
    printLine('');
    printTable(inspection.rejected, {
      rejected: ({ fileId }) => fileId,
      reason: ({ fileId, reason }) => `${files.find(({ id }) => id === fileId)?.name}: ${reason}`,
    });
  }
  // Indented, so that a worker's output cannot be mistaken for a field.
  const diagnosticLines = diagnostics
    ?.trimEnd()
    .split(/\r?\n/)
    .map((line) => `  ${line}`);
  if (diagnosticLines) for (const line of ['', 'DIAGNOSTICS', ...diagnosticLines]) printLine(line);
}

export function printOrder(order: Order, flags: OutputFlags): void {
  printRecord(order, orderFields, flags);
  for (const [heading, files] of Object.entries({ input: order.files, result: order.results })) {
    if (flags.json || files.length === 0) continue;
    printLine('');
    printTable(files, { [heading]: (file) => file.id, ...fileColumns });
  }
  if (!flags.json) printWorkerReports(order);
  if (order.expiryBlockedAt) printDiagnostic(`warning: expiry is blocked. ${EXPIRY_BLOCKED_ADVICE}`);
}
