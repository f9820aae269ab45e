/** The value of a `Range` header. */
export const formatRangeHeader = ({ start, sizeBytes }: { start: number; sizeBytes: number }): string =>
  `bytes=${start}-${start + sizeBytes - 1}`;
