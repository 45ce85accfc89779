// What can be done with a result: read the log around a line, expand cut lines, and make a link.
"use strict";

/** `diagnosed` gives the logs that the result is of, or null if the page no longer has them. */
function resultControls(result, backend, diagnosed) {
  const { element, button } = page;
  const CUT = /^…|…$/;
  const BEFORE_SHARING = "Whoever has the link can read these lines, and no others. Look for a secret that is not masked.";

  async function ask(question, ...values) {
    const job = diagnosed();
    if (!job || result.matches(".stale")) throw new Error("The log of this result is no longer here. Diagnose it again.");
    const answer = await backend[question](job, ...values);
    if (answer.refusal) throw new Error(answer.refusal);
    return answer;
  }

  const linesAround = async ({ dataset }) => (await ask("lines", dataset.source, Number(dataset.line))).lines;

  /** Opens a dialog at once, and lets `fill` add to it. An error's message stands in for the content. */
  async function inDialog(title, fill) {
    const close = button("quiet", "Close", () => dialog.close());
    const waiting = element("p", "muted", "Reading the log…");
    const dialog = element("dialog", "", element("header", "", element("h2", "", title), close), waiting);
    dialog.ariaLabel = title;
    dialog.addEventListener("close", () => dialog.remove());
    document.getElementById("main").append(dialog);
    dialog.showModal();
    try {
      await fill((...content) => waiting.replaceWith(...content));
    } catch (error) {
      waiting.replaceWith(Object.assign(element("p", "alert", error.message), { role: "alert" }));
    }
  }

  function row([number, text], className = "row") {
    return element("div", className, element("span", "number", number), element("samp", "", text.replaceAll("\r", "\n")));
  }

  function sheet(label, rows) {
    const made = Object.assign(element("div", "excerpt whole sheet"), { tabIndex: 0, role: "region", ariaLabel: label });
    for (const one of rows) made.append(one);
    return made;
  }

  function follow(target) {
    const { source, line } = target.dataset;
    inDialog(`${source || "The log"}, line ${line}`, async (show) => {
      const rows = (await linesAround(target)).map((pair) => row(pair, pair[0] === Number(line) ? "row hit" : "row"));
      show(sheet("The lines around it", rows));
      rows.find((one) => one.matches(".hit"))?.scrollIntoView({ block: "center" });
    });
  }

  async function expand(control) {
    const block = control.closest(".excerpt");
    block.classList.add("whole");
    block.tabIndex = -1;
    block.focus({ preventScroll: true });
    control.remove();
    const cut = [...block.querySelectorAll("[data-line]")].filter((one) => CUT.test(one.lastChild.textContent));
    const lines = new Map(cut.length ? await linesAround(cut[0]).catch(() => []) : []);
    for (const one of cut) {
      const whole = lines.get(Number(one.dataset.line));
      if (whole) one.lastChild.textContent = whole.replaceAll("\r", "\n");
    }
  }

  /** Shows every character that the link would carry. Only the button under that text copies it. */
  function share() {
    inDialog("What the link holds", async (show) => {
      const { files } = await ask("excerpt");
      const link = await logs.linkTo(files);
      const rows = files.flatMap(([name, text]) => [
        element("p", "source", name),
        ...text.split("\n").flatMap((line, at) => (line ? [row([at + 1, line], "row sent")] : [])),
      ]);
      const field = Object.assign(element("input"), { readOnly: true, ariaLabel: "The link", value: link });
      const copy = button("", "Copy this link", () => page.copy(copy, link));
      show(element("p", "muted", BEFORE_SHARING), sheet("The text in the link", rows), element("footer", "", field, copy));
    });
  }

  function offerExpanding() {
    const isCut = (text) => text.scrollWidth > text.clientWidth || CUT.test(text.textContent);
    for (const block of result.querySelectorAll(".excerpt:not(.whole)")) {
      const added = () => block.appendChild(button("expand", "Show whole lines", () => expand(control)));
      const control = block.querySelector(".expand") ?? added();
      control.hidden = ![...block.querySelectorAll("[data-line] samp")].some(isCut);
    }
  }

  function enhance() {
    for (const number of result.querySelectorAll("[data-line] > span.number")) {
      const control = button("number", number.textContent, () => follow(control.parentElement));
      control.ariaLabel = control.title = `Show line ${number.textContent} in the log`;
      number.replaceWith(control);
    }
    result.querySelector("[data-share]")?.addEventListener("click", share);
    offerExpanding();
  }

  // A narrower window, or a fold that opens, can show more cut lines.
  result.addEventListener("toggle", offerExpanding, true);
  addEventListener("resize", offerExpanding);
  return { enhance };
}
