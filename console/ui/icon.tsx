import type { VNode } from 'preact';

const CIRCLE_PATH = 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z';
const TRAY_PATH = 'M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3';

const paths = {
  upload: `${TRAY_PATH}M12 15V4M7.5 8.5 12 4l4.5 4.5`,
  download: `${TRAY_PATH}M12 4v11M7.5 10.5 12 15l4.5-4.5`,
  orders: 'M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  pulse: 'M3 12h4l3-7 4 14 3-7h4',
  people: 'M9 4.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7zM3 20c0-7 12-7 12 0M16 5c4 1 4 5 0 6M18 15c2 .8 3 2.5 3 5',
  key: 'M8 12a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM11 13l9-9M16.5 7.5l3 3',
  bolt: 'M13 3 5 13.5h6L10.5 21 19 10.5h-6z',
  wallet: 'M3 6h18v13H3zM3 10h18M15 15h2',
  book: 'M12 6.5C10 5 7 4.5 3 5v13c4-.5 7 0 9 1.5 2-1.5 5-2 9-1.5V5c-4-.5-7 0-9 1.5v13',
  exit: 'M10 4H5v16h5M10 12h10M16 8l4 4-4 4',
  link: 'M9.5 14.5l5-5M11 6.5l1.5-1.5a4.5 4.5 0 0 1 6.5 6.5L17.5 13M13 17.5 11.5 19A4.5 4.5 0 0 1 5 12.5L6.5 11',
  plus: 'M12 5v14M5 12h14',
  close: 'M6 6l12 12M18 6 6 18',
  check: 'M5 12.5l4.5 4.5L19 7.5',
  done: `${CIRCLE_PATH}M8 12.5l3 3 5-6`,
  alert: `${CIRCLE_PATH}M12 7.5V13M12 16.5v.01`,
  info: `${CIRCLE_PATH}M12 11v5.5M12 7.5v.01`,
  retry: 'M19.5 14a8 8 0 1 1-1-6.5M19.5 3.5V8H15',
  swap: 'M4 8h15M15 4l4 4-4 4M20 16H5M9 12l-4 4 4 4',
  pause: 'M9 5v14M15 5v14',
  play: 'M7 5l12 7-12 7z',
  back: 'M14 6l-6 6 6 6',
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
