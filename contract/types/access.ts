export type KeyRole = 'account' | 'worker' | 'admin';
/** A JWT acts as `account`; an order token acts as `order`. */
export type Role = KeyRole | 'order';

export interface Caller {
  role: Role;
  /** Absent for a JWT. */
  keyId?: string;
  accountId?: string;
  orderId?: string;
  /** Whether an order token may add and remove files. */
  allowEdits?: boolean;
  /** Staff are not charged. */
  staff?: boolean;
}

export interface Key {
  id: string;
  role: KeyRole;
  accountId?: string;
  label?: string;
  createdAt: string;
}

export interface OrderTokenSummary {
  id: string;
  allowEdits: boolean;
  createdAt: string;
  expiresAt: string;
}

export interface OrderToken extends OrderTokenSummary {
  token: string;
}
