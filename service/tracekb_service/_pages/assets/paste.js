// The paste page: it sends the box, knows when its result is out of date, and keeps both through a reload and Back.
"use strict";

/**
 * Wires up the paste box, if the page has one, and gives a function that shows a sample.
 * `backend` has three functions that take the job's logs: `answer` gives the result as HTML, `excerpt` gives what a
 * link carries, and `lines` the lines around one.
 */
function pastePage(backend) {
  // Browsers refuse a larger history entry, Firefox at 16 MiB. A larger job outlives Back, but not a reload.
  const MAX_KEPT_BYTES = 12 * 2 ** 20;
  const STALE = "This is the result of the earlier log.";
  const NOT_KEPT = "The log was too large to keep. This was its result.";
  const EXCERPT = "This is an excerpt from a shared link. Counts are of these lines, not of the sender's whole log.";

  const [form, picker, progress, result] = ["paste", "file", "progress", "result"].map((id) => document.getElementById(id));
  if (!form) return null;
  const keepSoon = page.debounced(keep);
  const box = jobBox(form, edited);
  const controls = resultControls(result, backend, () => diagnosed && logsOf(diagnosed));
  const tooLargeToKeep = new Map();
  // What the box held for the shown result, and that result's HTML.
  let diagnosed = box.held();
  let html = result.innerHTML;
  // Counts the requests, so that a late answer can tell that it is late.
  let requests = 0;

  const logsOf = ({ text, files }) => [logs.ofText(logs.PASTED, text), ...files];
  const isStale = () => Boolean(html) && diagnosed !== box.held();

  function setStatus(text, isDimmed) {
    progress.textContent = text;
    result.classList.toggle("stale", isDimmed);
  }

  function showStatus() {
    if (html && !diagnosed) setStatus(NOT_KEPT, false);
    else setStatus(isStale() ? STALE : diagnosed?.origin === "link" ? EXCERPT : "", isStale());
  }

  function keep() {
    const held = box.held();
    const id = history.state?.job?.id ?? Math.random();
    const job = { id, html, isStale: isStale() && diagnosed !== null };
    tooLargeToKeep.delete(id);
    if (held.text.length + logs.sizeOf(held.files) <= MAX_KEPT_BYTES && page.keep({ job: { ...job, held } })) return;
    tooLargeToKeep.set(id, held);
    page.keep({ job });
  }

  function edited() {
    diagnosed ??= box.EMPTY;
    if (!form.ariaBusy) showStatus();
    // The address of a sample or of a shared link would now show a colleague something else.
    if (location.search || logs.hasLink()) history.replaceState(history.state, "", location.pathname);
    keepSoon();
  }

  function show(shown) {
    result.innerHTML = html = shown;
    form.ariaBusy = null;
    showStatus();
    page.enhance(result);
    controls.enhance();
    const inPaste = result.querySelector(`.hit[data-line]:is([data-source=""], [data-source="${logs.PASTED}"])`);
    if (inPaste) box.scrollToLine(inPaste.dataset.line);
  }

  function alertOf(error) {
    const alert = page.element("p", "alert", error.message);
    alert.setAttribute("role", "alert");
    return alert.outerHTML;
  }

  /** `fill` puts something into the box first. If it fails, its message is the result. */
  async function submit(fill) {
    const turn = ++requests;
    form.ariaBusy = "true";
    setStatus("Reading the log…", true);
    let sent = box.held();
    let shown;
    try {
      await fill?.();
      sent = box.held();
      shown = await backend.answer(logsOf(sent), (text) => turn === requests && setStatus(text, true));
    } catch (error) {
      shown = alertOf(error);
    }
    if (turn !== requests) return;
    diagnosed = sent;
    show(shown);
    keep();
    if (isStale()) return;
    result.focus({ preventScroll: true });
    // The box stays in view only where the answer fits under it.
    (form.offsetHeight + result.firstElementChild.offsetHeight < innerHeight ? form : progress).scrollIntoView();
  }

  /** Shows what this history entry held, or else the link in its address. An entry with neither takes the box as it is. */
  function restore() {
    const job = history.state?.job;
    if (job) {
      const held = job.held ?? tooLargeToKeep.get(job.id);
      requests++;
      box.hold(held ?? { ...box.EMPTY });
      diagnosed = job.isStale ? box.EMPTY : (held ?? null);
      show(job.html);
    } else if (logs.hasLink()) {
      box.hold({ ...box.EMPTY });
      submit(async () => box.hold({ ...(await logs.linked()), origin: "link" }));
    } else if (form.offsetParent) {
      keep();
    }
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    submit();
  });
  // Typing is kept after a pause. These do not wait for one, since the next thing may be a link or a reload.
  form.addEventListener("change", keep);
  form.addEventListener("paste", () => setTimeout(keep));
  picker.addEventListener("change", () => {
    const chosen = logs.picked(picker.files);
    picker.value = "";
    if (chosen.length) submit(() => box.add(chosen));
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files") || !form.offsetParent) return;
      event.preventDefault();
      form.classList.toggle("dropping", type === "dragover");
      if (type === "drop") submit(async () => box.add(await logs.dropped(event.dataTransfer)));
    });
  }
  // In a single file, Back loads no page. Nor does a link that differs only in its fragment.
  addEventListener("popstate", restore);
  addEventListener("hashchange", () => !history.state?.job && !logs.hasLink() && form.offsetParent && keep());
  controls.enhance();
  restore();

  // A sample gets a history entry of its own, so that Back leads to what the box held.
  return (text) => {
    keep();
    history.pushState(null, "", logs.hasLink() ? location.pathname : null);
    submit(() => box.hold({ text, files: [], origin: "sample" }));
  };
}
