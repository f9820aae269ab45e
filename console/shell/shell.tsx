import { h, type VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { buildRouteHref, route } from '../session/router.ts';
import { useSession } from '../session/session.ts';
import { useStore } from '../state/store.ts';
import { Page } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { EXTENSION_ELEMENT } from './extension-element.ts';
import { type Section, sections } from './pages.tsx';
import { Sidebar } from './sidebar.tsx';

function SectionContent({ section, id }: { section?: Section; id?: string }): VNode {
  if (section && !id) return <section.Index />;
  if (section?.Detail && id) return <section.Detail key={id} id={id} />;
  return (
    <Page title="Page not found">
      <Empty icon="alert" title="There is no such page for this key">
        <a href={buildRouteHref()}>Go to the start</a>
      </Empty>
    </Page>
  );
}

export function Shell(): VNode {
  const { role } = useSession().caller;
  const allowedSections = sections.filter(({ roles }) => roles.includes(role));
  const [path = allowedSections[0]?.path, id] = useStore(route);
  const section = allowedSections.find((candidate) => candidate.path === path);
  useEffect(() => {
    scrollTo(0, 0);
  }, [path, id]);
  return (
    <div class="shell">
      <Sidebar sections={allowedSections} current={section} />
      <div class="workspace">
        {role === 'admin' && h(EXTENSION_ELEMENT, {})}
        <main>
          <SectionContent section={section} id={id} />
        </main>
      </div>
    </div>
  );
}
