// Connects the static site's paste box to the library or to search, and runs its search field.
// Log and entry text only ever become text nodes.
"use strict";

(() => {
  const { element } = page;
  const SEARCH_RESULTS = 20;
  const RESULTS_FOR_A_LINE = 5;
  const MAX_LINE_LENGTH = 500;
  const COLOUR = /\x1b\[[\d;?]*[a-z]/gi;
  // `KeyError: 'label'`, `FATAL: no such image`, `Killed`, `Segmentation fault (core dumped)`
  const ERROR_LINE = /(?:error|exception)\b|\b(?:fatal|failed|killed|aborted|fault|denied|cancelled)\b/i;

  function resultList(results) {
    const run = ([text, isMarked]) => (isMarked ? element("mark", "", text) : text);
    const items = results.map(({ id, snippet }) => {
      const { title, href, role } = TRACEKB.pages[id];
      const link = Object.assign(element("a", "", title), { href: document.body.dataset.root + href });
      const badge = element("span", `badge ${role.toLowerCase().replace(" ", "-")}`, role);
      const item = element("li", "", element("p", "", link, " ", badge), element("p", "muted", ...snippet.map(run)));
      item.dataset.entry = id;
      return item;
    });
    return element("ol", "hits", ...items);
  }

  /** What search finds for a log's last line that looks like an error, or else for its last line. */
  async function searched(log, source) {
    const lines = log.replace(COLOUR, "").trimEnd().split(/[\r\n]+/);
    const error = lines.findLast((line) => ERROR_LINE.test(line));
    const line = (error ?? lines.at(-1)).trim();
    // In a log that was flattened to one line, the error starts with the word that marks it.
    const start = line.length > MAX_LINE_LENGTH ? line.lastIndexOf(" ", line.search(ERROR_LINE)) + 1 : 0;
    const query = line.slice(start, start + MAX_LINE_LENGTH);
    const results = await search(query, RESULTS_FOR_A_LINE, false);
    return [
      element("h2", "", `The last ${error ? "error " : ""}line${source && ` of ${source}`}`),
      element("div", "messages", element("samp", "", query)),
      element("p", "muted", results.length ? "Search finds these entries for its words:" : "No entry fits its words."),
      resultList(results),
    ];
  }

  /** The answer of a site without the library. */
  async function searchEach(job) {
    const holder = element("div");
    for (const log of job) {
      const text = await logs.textOf(log, document.getElementById("paste").dataset.maxBytes);
      if (/\S/.test(text)) holder.append(...(await searched(text, log.name === logs.PASTED ? "" : log.name)));
    }
    if (!holder.firstChild) throw new Error("The log is empty.");
    return holder.innerHTML;
  }

  const showSample = pastePage(typeof library === "undefined" ? { answer: searchEach } : library.backend(searchEach));
  for (const link of document.querySelectorAll("[data-sample]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      showSample(TRACEKB.samples[link.dataset.sample]);
    });
  }

  const [field, found, content] = ["query", "found", "content"].map((id) => document.getElementById(id));

  async function showResults() {
    const query = field.value;
    const results = await search(query, SEARCH_RESULTS, true);
    if (query !== field.value) return;
    found.hidden = !query.trim();
    content.hidden = !found.hidden;
    const summary = element("p", "lede", results.length ? "The closest entries to " : "No entry fits ", element("q", "", query));
    const advice = element("p", "", "Try the error's own words or a library's name, or paste the whole log.");
    found.replaceChildren(element("h1", "", "Search"), summary, results.length ? resultList(results) : advice);
    if (!found.hidden) page.announce(`${results.length} results`);
  }

  function hideResults() {
    field.value = "";
    found.hidden = true;
    content.hidden = false;
  }

  /** Shows the search that this history entry held, if any. */
  function restoreSearch() {
    hideResults();
    field.value = history.state?.query ?? "";
    if (field.value) showResults();
  }

  /** In a single file, the address picks the page, and its title with it. */
  function showTitle() {
    const shown = document.getElementById(decodeURIComponent(location.hash.slice(1)))?.closest(".page");
    document.title = (shown ?? document.querySelector(".page"))?.dataset.title ?? document.title;
  }

  const keepQuery = () => field.value === (history.state?.query ?? "") || page.keep({ query: field.value });
  field.addEventListener("input", showResults);
  field.addEventListener("input", page.debounced(keepQuery));
  field.form.addEventListener("submit", (event) => {
    event.preventDefault();
    found.querySelector("a")?.focus();
  });
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a:not(.skip)");
    // A link to the page that the results cover makes no new history entry, so they have to make way.
    if (link?.href === location.href && !found.hidden) {
      event.preventDefault();
      hideResults();
    }
    if (link) keepQuery();
  });
  addEventListener("popstate", () => {
    if (location.hash !== "#main") restoreSearch();
    showTitle();
  });
  // The field can be typed into before this script has loaded.
  if (field.value) showResults();
  else if (history.state?.query) restoreSearch();
  showTitle();
})();
