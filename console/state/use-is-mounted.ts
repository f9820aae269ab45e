import { useLayoutEffect, useRef } from 'preact/hooks';

/** For asynchronous work that may settle after the component unmounts. */
export function useIsMounted(): () => boolean {
  const isMounted = useRef(true);
  useLayoutEffect(
    () => () => {
      isMounted.current = false;
    },
    [],
  );
  return () => isMounted.current;
}
