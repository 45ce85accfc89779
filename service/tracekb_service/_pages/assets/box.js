// What the paste box holds: one paste, and any number of files. Together they are one job.
"use strict";

/** `onEdit` is called whenever the person changes what the box holds. */
function jobBox(form, onEdit) {
  // A browser takes seconds to lay out a text area of megabytes, so of a longer paste the box shows only the end.
  const MAX_TYPED = 200_000;
  const PREVIEW_CHARACTERS = 4_000;
  const EMPTY = { text: "", files: [], origin: "own" };

  const { element, button } = page;
  const [area, attached, replaced] = ["log", "attached", "replaced"].map((id) => document.getElementById(id));
  // A sample's or a link's log is not the person's own, so it gives way to theirs. This is never changed in place.
  let held = { ...EMPTY, text: area.value, origin: new URLSearchParams(location.search).has("sample") ? "sample" : "own" };

  function edit(changes) {
    hold({ ...own(), ...changes });
    onEdit();
  }

  const own = () => (held.origin === "own" ? held : EMPTY);

  function chip(label, size, removed) {
    const remove = button("remove", "×", () => {
      edit({ ...held, ...removed });
      area.focus();
    });
    remove.ariaLabel = remove.title = `Remove ${label}`;
    return element("li", "chip", element("span", "", `${label} · ${logs.inWords(size)}`), remove);
  }

  /** One for each file, and one for all the files of a folder. */
  function fileChips() {
    const groups = Map.groupBy(held.files, ({ name }) => name.replace(/\/.*/s, "/"));
    return Array.from(groups, ([name, files]) => {
      const label = files[1] ? `${name} (${files.length} files)` : files[0].name;
      return chip(label, logs.sizeOf(files), { files: held.files.filter((file) => !files.includes(file)) });
    });
  }

  function hold(next) {
    held = next;
    const isLong = (area.readOnly = held.text.length > MAX_TYPED);
    const shown = isLong ? `[All of it is read. This is its end.]\n…${held.text.slice(-PREVIEW_CHARACTERS)}` : held.text;
    if (area.value !== shown) area.value = shown;
    attached.replaceChildren(...(isLong ? [chip(logs.PASTED, held.text.length, { text: "" })] : []), ...fileChips());
    attached.hidden = !attached.firstChild;
  }

  async function add(chosen) {
    const room = form.dataset.maxBytes - logs.sizeOf(own().files);
    const added = await logs.read(chosen, room, form.dataset.maxSize);
    edit({ files: logs.joined(own().files, added) });
  }

  /** A long paste cannot be edited, so the next one takes its place, and it waits behind a button. */
  function replaceLongPaste(text) {
    const earlier = own().text;
    edit({ text });
    if (!earlier) return;
    const putBack = button("quiet", "Keep both, as one job", () => {
      replaced.hidden = true;
      edit({ files: logs.joined(own().files, [logs.ofText("Earlier paste", earlier)]) });
    });
    replaced.replaceChildren("This replaced a long paste. ", putBack);
    replaced.hidden = false;
  }

  area.addEventListener("input", () => edit({ text: area.value }));
  area.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text/plain");
    if (!text || (!area.readOnly && held.origin === "own" && area.value.length + text.length <= MAX_TYPED)) return;
    event.preventDefault();
    if (area.readOnly || held.origin !== "own") replaceLongPaste(text);
    else edit({ text: area.value.slice(0, area.selectionStart) + text + area.value.slice(area.selectionEnd) });
  });

  function scrollToLine(number) {
    if (!area.readOnly) area.scrollTo(0, number * parseFloat(getComputedStyle(area).lineHeight) - area.clientHeight / 2);
  }

  return { EMPTY, add, held: () => held, hold, scrollToLine };
}
