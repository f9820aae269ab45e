import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { useLoad } from '../state/use-load.ts';
import { Brand } from '../ui/brand.tsx';
import { Card, Page } from '../ui/layout.tsx';
import { Async, Empty } from '../ui/states.tsx';
import { type ApiDocument, buildAnchorHref, fetchDocument, listOperations } from './document.ts';
import { OperationView } from './operation.tsx';
import { Prose } from './prose.tsx';
import { SchemaView } from './schema.tsx';

/** The browser resolves the fragment before its target is rendered, and does not expand a `<details>` element. */
function revealFragment(): void {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
  target?.scrollIntoView();
}

function Reference({ api }: { api: ApiDocument }): VNode {
  const [search, setSearch] = useState('');
  useEffect(() => {
    revealFragment();
    addEventListener('hashchange', revealFragment);
  }, []);
  const matches = listOperations(api).filter(({ method, path, summary, operationId }) =>
    `${method} ${path} ${summary} ${operationId}`.toLowerCase().includes(search.trim().toLowerCase()),
  );
  return (
    <>
      <Card title="From a key to a paid order">
        <p>
          For this API, <code>{`TOLLGATE_URL=${document.baseURI.replace(/\/$/, '')}`}</code>.
        </p>
        <ol class="stack">
          {api['x-quickstart'].map(({ title, command }) => (
            <li key={title}>
              <p>
                <Prose text={title} />
              </p>
              <pre>{command}</pre>
            </li>
          ))}
        </ol>
      </Card>
      <p>
        The samples below use those variables, and others named after the ids that they need. Send{' '}
        <code>Authorization: Bearer …</code> with an API key, an order token or a JWT. A list continues with{' '}
        <code>?cursor=</code>. An error is a <a href={buildAnchorHref('Problem')}>Problem</a> with a stable{' '}
        <code>code</code>.
      </p>
      <input
        type="search"
        aria-label="Find an operation"
        placeholder="Find an operation"
        onInput={(event) => setSearch(event.currentTarget.value)}
      />
      {matches.length === 0 && <Empty icon="book" title="No operation matches" />}
      {api.tags.map(({ name }) => {
        const taggedOperations = matches.filter(({ tags }) => tags.includes(name));
        return (
          taggedOperations.length > 0 && (
            <div key={name} id={`tag-${name}`}>
              <Card title={name} flush>
                {taggedOperations.map((operation) => (
                  <OperationView key={operation.operationId} operation={operation} />
                ))}
              </Card>
            </div>
          )
        );
      })}
      <div id="tag-Schemas">
        <Card title="Schemas" flush>
          {Object.entries(api.components.schemas).map(([name, schema]) => (
            <details key={name} id={name} class="operation">
              <summary>
                <code>{name}</code>
              </summary>
              <div class="padded">
                <SchemaView schema={schema} />
              </div>
            </details>
          ))}
        </Card>
      </div>
    </>
  );
}

function Docs(): VNode {
  const loaded = useLoad(fetchDocument, []);
  const groups = loaded.data ? [...loaded.data.tags, { name: 'Schemas' }] : [];
  return (
    <div class="shell">
      <header class="sidebar">
        <Brand />
        <nav aria-label="Sections">
          {groups.map(({ name }) => (
            <a key={name} href={buildAnchorHref(`tag-${name}`)}>
              {name}
            </a>
          ))}
          <a class="aside" href="./">
            Open the console
          </a>
        </nav>
      </header>
      <main>
        <Page
          title="API reference"
          description={loaded.data?.info.description}
          actions={
            <a class="button" href="openapi.json">
              openapi.json
            </a>
          }
        >
          <Async loaded={loaded}>{(api) => <Reference api={api} />}</Async>
        </Page>
      </main>
    </div>
  );
}

render(<Docs />, document.body);
