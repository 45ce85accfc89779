// What the service's pages and the static site share: copy buttons, and what a history entry keeps.
"use strict";

const page = (() => {
  // Safari allows a history entry about three changes a second.
  const KEEP_DELAY_MS = 400;
  // Shorter code within a sentence is a name, or is quicker to type than to copy.
  const MIN_COMMAND = 15;

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    made.append(...children);
    return made;
  }

  function button(className, text, onClick) {
    const made = Object.assign(element("button", className, text), { type: "button" });
    made.addEventListener("click", onClick);
    return made;
  }

  function announce(text) {
    document.getElementById("announcement").textContent = text;
  }

  async function copy(button, text) {
    let copied = true;
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      // The clipboard API is missing on plain HTTP, which is how a team's own service is often reached.
      const holder = element("textarea", "unseen", text);
      button.after(holder);
      holder.select();
      copied = document.execCommand("copy");
      holder.remove();
      button.focus();
    }
    button.dataset.label ??= button.textContent;
    button.textContent = copied ? "Copied" : "Not copied";
    button.classList.toggle("copied", copied);
    announce(button.textContent);
    setTimeout(() => {
      button.textContent = button.dataset.label;
      button.classList.remove("copied");
    }, 1500);
  }

  function copyButton(className, text) {
    const made = Object.assign(element("button", className, "Copy"), { type: "button", title: "Copy" });
    made.dataset.copy = text;
    return made;
  }

  /** A block's code. Of a terminal session that is what was typed, without the prompts and the output. */
  function typedIn(block) {
    if (!block.querySelector(".gp")) return block.textContent;
    const code = block.cloneNode(true);
    for (const printed of code.querySelectorAll(".gp, .go, .gt, .gr")) printed.remove();
    return code.textContent.replace(/\n+/g, "\n").trim();
  }

  /** Shows the controls under `root` that need a script, and gives code and commands their copy buttons, once. */
  function enhance(root) {
    for (const control of root.querySelectorAll("[data-needs-script]")) control.hidden = false;
    for (const code of root.querySelectorAll(".code pre:not(:has(+ button))")) code.after(copyButton("quiet", typedIn(code)));
    for (const code of root.querySelectorAll(".steps :not(pre, a) > code:not(:has(+ button))")) {
      if (code.textContent.length >= MIN_COMMAND && /[ =]/.test(code.textContent)) {
        code.after(copyButton("inline", code.textContent));
      }
    }
  }

  /** Adds values to this history entry, which a reload and Back bring back. Says whether the browser took them. */
  function keep(values) {
    try {
      history.replaceState({ ...history.state, ...values }, "");
      return true;
    } catch {
      return false;
    }
  }

  function debounced(action) {
    let timer;
    return () => {
      clearTimeout(timer);
      timer = setTimeout(action, KEEP_DELAY_MS);
    };
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-copy]");
    if (button) copy(button, button.dataset.copy);
  });
  enhance(document);

  return { announce, button, copy, debounced, element, enhance, keep };
})();
