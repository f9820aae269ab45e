import type { Browser, BrowserContextOptions, Page } from 'playwright-core';

/**
 * Reuses pages across tests, because a new context starts a renderer process and compiles every script again. A test
 * that changes its context irreversibly, as `page.clock` does, must close that context.
 */
export function createPagePool(browser: Browser, blankUrl: string) {
  const optionsByPage = new Map<Page, string>();
  const idlePages = new Set<Page>();

  async function resetPage(page: Page) {
    const otherTabs = page
      .context()
      .pages()
      .filter((tab) => tab !== page);
    await Promise.all(otherTabs.map((tab) => tab.close()));
    await page.removeAllListeners(undefined, { behavior: 'ignoreErrors' });
    // Accepts `beforeunload` by default. The storage is cleared afterwards, when no script can write to it.
    await page.goto(blankUrl);
    await page.unrouteAll({ behavior: 'ignoreErrors' });
    await page.evaluate('localStorage.clear(), sessionStorage.clear()');
    idlePages.add(page);
  }

  return {
    /** Each page has its own context, with empty storage at the origin of `blankUrl`. */
    async acquirePage(options: BrowserContextOptions = {}) {
      const optionsJson = JSON.stringify(options);
      const idlePage = idlePages.values().find((page) => optionsByPage.get(page) === optionsJson);
      if (idlePages.delete(idlePage)) return idlePage;
      const page = await (await browser.newContext({ reducedMotion: 'reduce', ...options })).newPage();
      optionsByPage.set(page, optionsJson);
      return page;
    },

    async releasePages() {
      const usedPages = optionsByPage.keys().filter((page) => !idlePages.has(page));
      await Promise.all(
        usedPages.map((page) => {
          if (!page.isClosed()) return resetPage(page);
          optionsByPage.delete(page);
          return page.context().close();
        }),
      );
    },
  };
}

export type PagePool = ReturnType<typeof createPagePool>;
