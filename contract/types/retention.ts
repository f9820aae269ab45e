/** An ended order that the current settings would remove sooner than those under which it ended. */
export interface RetentionChange {
  orderId: string;
  accountId: string;
  kind: string;
  endedAt: string;
  /** When its files would be purged. A time in the past means at once. */
  purgeAt?: string;
  /** When the whole order would be deleted. A time in the past means at once. */
  deleteAt?: string;
}

export const retentionActions = ['deleted', 'purged', 'scheduled', 'unchanged'] as const;
export type RetentionAction = (typeof retentionActions)[number];
