export interface TypeRules {
  /** Allowed endings, such as `stl` or `nii.gz`, in any case. @default any */
  readonly extensions?: readonly string[];
  /** Allowed media types, such as `model/stl` or `image/*`. @default any */
  readonly contentTypes?: readonly string[];
}

export interface Slot extends TypeRules {
  /** @default true */
  readonly required: boolean;
  /** @default 1 */
  readonly maxFiles: number;
}

/** The type rules of a kind apply to files that name no slot, and to slots that have none of their own. */
export interface Kind extends TypeRules {
  /** Credits per order. */
  readonly price: number;
  /** @default 0 */
  readonly pricePerFile: number;
  /** Credits per GiB of the whole order, rounded up. @default 0 */
  readonly pricePerGiB: number;
  /** Credits per unit. A kind that sets it is metered: without `inspect`, its orders must declare `units`. @default 0 */
  readonly pricePerUnit: number;
  /** What a unit is, such as `minute`. @default none */
  readonly unit?: string;
  /** @default 1000 */
  readonly maxFiles: number;
  /** Of the whole order. @default 100 GiB */
  readonly maxBytes: number;
  /** @default none */
  readonly slots: Readonly<Record<string, Slot>>;
  /** A confirmed job that has not ended by then fails and is refunded. @default 7 days */
  readonly processingSeconds: number;
  /** A job or an inspection fails once this many of its leases have expired or ended in an error. @default 10 */
  readonly maxAttempts: number;
  /** The backoff after the first attempt that ends in an error. It doubles with each, up to 900. @default 2 */
  readonly retryDelaySeconds: number;
  /** A worker inspects, and may price, the files of each new order before it can be charged. @default false */
  readonly inspect: boolean;
  /** An inspection that has no verdict by then is reported as stalled. @default 900 */
  readonly inspectionSeconds: number;
  /** The number of file sets that are inspected for one order. @default 20 */
  readonly maxInspections: number;
  /** Files are purged this long after the job ends. @default kept until the order is deleted */
  readonly retentionDays?: number;
  /** The whole order is deleted this long after it ends. @default never */
  readonly deleteAfterDays?: number;
  /** Lets the owner cancel a paid job that no worker has claimed, with a refund. @default false */
  readonly cancelBeforeClaim: boolean;
}

export interface ReplicationSettings {
  /** @default 10 */
  readonly baseDelaySeconds: number;
  /** @default 3600 */
  readonly maxDelaySeconds: number;
  /** @default 15 */
  readonly maxAttempts: number;
  /** Batches copied concurrently. @default 10 */
  readonly maxConcurrency: number;
}

export interface ReplicaSettings {
  /** An S3-compatible store outside AWS. @default S3 */
  readonly endpoint?: string;
  /** @default the primary's region */
  readonly region?: string;
  /** @default a bucket that Tollgate creates */
  readonly bucket?: string;
  /** @default true with an endpoint */
  readonly forcePathStyle?: boolean;
}

export interface JwtSettings {
  readonly issuer: string;
  /** A token must name one of these. */
  readonly audience: readonly string[];
  /** Admits a token that names no audience at all. @default false */
  readonly allowMissingAudience: boolean;
  /** Admits visitors who have not signed in, each of whom opens an account. @default false */
  readonly allowAnonymous: boolean;
  /** Admits sessions that have not finished signing in. @default false */
  readonly allowPending: boolean;
  /** @default from the issuer's OpenID discovery document */
  readonly jwksUrl?: string;
  /** A claim's name, or a dotted path to a nested one. @default "sub" */
  readonly accountClaim: string;
  /** Marks callers who are not charged. @default nobody is staff */
  readonly staffClaim?: string;
  /** What the staff claim must equal or, if it is a list, contain. @default true */
  readonly staffValue?: string;
  /** @default RS256, ES256 and EdDSA */
  readonly algorithms: readonly string[];
}

/** Settings with every default filled in. */
export interface Settings {
  /** @default one kind, `default`, at a price of 1 */
  readonly kinds: Readonly<Record<string, Kind>>;
  readonly replication: ReplicationSettings;
  readonly replica: ReplicaSettings;
  /** @default only API keys are accepted */
  readonly jwt?: JwtSettings;
  /** Granted once to each account that a JWT opens. @default 0 */
  readonly signupCredits: number;
  /** The lifetime of those credits. @default they do not expire */
  readonly signupCreditDays?: number;
  /** @default 900 */
  readonly uploadUrlSeconds: number;
  /** @default 900 */
  readonly downloadUrlSeconds: number;
  /** How long a WAITING order may go without progress. @default 86400 */
  readonly orderExpirySeconds: number;
  /** @default 60 */
  readonly sweepSeconds: number;
  /** WAITING orders per account. @default 1000 */
  readonly maxOpenOrders: number;
  /** Declared bytes of one account's WAITING orders. @default 200 GiB */
  readonly maxOpenBytes: number;
  /** Declared bytes of an account's WAITING orders while its balance does not cover them. @default 1 GiB */
  readonly maxUnfundedBytes: number;
  /** Inspections of one account's orders that were not then paid for. @default 200 */
  readonly maxUnpaidInspectionsPerDay: number;
  /** Origins whose pages may call the API and upload. @default none but the console's */
  readonly corsOrigins: readonly string[];
  /** @default false; the local stack turns it on */
  readonly allowLoopbackWebhooks: boolean;
}

type PartialExcept<Shape, Name extends keyof Shape> = Partial<Shape> & Pick<Shape, Name>;

export type KindInput = PartialExcept<Omit<Kind, 'slots'>, 'price'> & {
  readonly slots?: Record<string, Partial<Slot>>;
};

/** Settings as an operator writes them. */
export interface SettingsInput extends Partial<Omit<Settings, 'kinds' | 'replication' | 'jwt'>> {
  readonly kinds?: Record<string, KindInput>;
  readonly replication?: Partial<ReplicationSettings>;
  readonly jwt?: PartialExcept<Omit<JwtSettings, 'audience'>, 'issuer'> & {
    readonly audience: string | readonly string[];
  };
}
