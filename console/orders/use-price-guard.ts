import { useEffect, useState } from 'preact/hooks';

const GUARD_MS = 1000;

/**
 * True for `GUARD_MS` after `amountDue` rises. A poll can raise it between the user's reading and their click, as when
 * they return from another tab, and that click must not accept the new amount.
 */
export function usePriceGuard(amountDue: number): boolean {
  const [shownAmount, setShownAmount] = useState(amountDue);
  useEffect(() => {
    if (amountDue <= shownAmount) return setShownAmount(amountDue);
    const timer = setTimeout(() => setShownAmount(amountDue), GUARD_MS);
    return () => clearTimeout(timer);
  }, [amountDue]);
  return amountDue > shownAmount;
}
