export const inspectionStatuses = ['AWAITING_FILES', 'PENDING', 'RUNNING', 'PASSED', 'REJECTED', 'FAILED'] as const;
/** `FAILED`: every attempt ended without a verdict. An edit of the files returns any status to `AWAITING_FILES`. */
export type InspectionStatus = (typeof inspectionStatuses)[number];

export interface RejectedFile {
  fileId: string;
  /** Shown to the customer. */
  reason: string;
}

export interface Verdict {
  /** Sets the price. Required to pass a metered order that declared no units. */
  units?: number;
  rejected?: RejectedFile[];
}

/** The inspection of an order's current files. */
export interface Inspection {
  status: InspectionStatus;
  /** When the last file was stored. */
  requestedAt?: string;
  /** When the kind's `inspectionSeconds` passed without a verdict, or the last attempt failed. */
  stalledAt?: string;
  inspectedAt?: string;
  /** The customer's estimate. `Order.units` equals it until a verdict measures the units. */
  declaredUnits?: number;
  /** Present while the status is `REJECTED` and the order is WAITING. */
  rejected?: RejectedFile[];
  /** The number of further file sets that may be inspected. At 0, an edit of the files is refused. */
  remaining: number;
}

export const waitingReasons = ['inspection_pending', 'inspection_stalled', 'inspection_failed'] as const;
/** Why confirm leaves an order WAITING although its files are stored. Polling does not end `inspection_failed`. */
export type WaitingReason = (typeof waitingReasons)[number];
