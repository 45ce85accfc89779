// The page's side of the worker that runs the library, in a site that was built with Pyodide.
"use strict";

const library = (() => {
  const form = document.getElementById("paste");
  // Release tables in base64, by name. Each one's script puts it here.
  const tables = new Map();
  let starting;
  let isReady = false;

  /** A page on a disk can fetch nothing, but it can load a script. */
  function load(src) {
    return new Promise((onload, reject) => {
      const onerror = () => reject(new Error(`${src} did not load`));
      document.head.append(Object.assign(page.element("script"), { src, onload, onerror }));
    });
  }

  function send(worker, message) {
    const { port1, port2 } = new MessageChannel();
    worker.postMessage(message, [port2]);
    return new Promise((resolve, reject) => {
      port1.onmessage = ({ data }) => ("error" in data ? reject(new Error(data.error)) : resolve(data));
      worker.onerror = () => reject(new Error("its worker stopped"));
    });
  }

  /** The runtime is megabytes of script, so a folder's page loads it only once someone turns to the paste box. */
  async function startWorker() {
    if (typeof TRACEKB_RUNTIME === "undefined") await load("assets/runtime.js");
    const { worker: source, ...runtime } = TRACEKB_RUNTIME;
    const worker = new Worker(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
    await send(worker, runtime);
    isReady = true;
    return worker;
  }

  const start = () => (starting ??= startWorker());

  /** `Answers.reply` in _site/in_browser/answers.py takes the question, and either answers or names a table that it needs. */
  async function ask(name, job, values = {}) {
    const worker = await start();
    const question = { name, files: job.map((log) => [log.name, log.bytes]), tables: {}, ...values };
    try {
      for (;;) {
        const { answer, needs } = await send(worker, question);
        if (!needs) return answer;
        if (!tables.has(needs)) await load(`releases/${needs}.js`);
        question.tables = { [needs]: tables.get(needs) };
      }
    } catch ({ message }) {
      throw new Error(`The matcher failed on this log (${message}). Try the command: tracekb match job.log`);
    }
  }

  /** What the paste page calls. Where the library cannot start, `otherwise` answers, and the page says so. */
  function backend(otherwise) {
    return {
      async answer(job, setStatus) {
        if (!isReady) setStatus("Starting the matcher in this browser…");
        try {
          await start();
        } catch ({ message }) {
          const text = `The matcher did not start (${message}), so this is only a search for the last error.`;
          return page.element("p", "alert", text).outerHTML + (await otherwise(job));
        }
        setStatus("Reading the log…");
        return ask("result", job);
      },
      excerpt: (job) => ask("excerpt", job),
      lines: (job, source, line) => ask("lines", job, { source, line }),
    };
  }

  async function json(files) {
    const job = await logs.read(logs.picked(files), form.dataset.maxBytes, form.dataset.maxSize);
    return ask("json", job[1] ? job : [{ ...job[0], name: logs.PASTED }]);
  }

  for (const type of ["focusin", "pointerenter", "dragenter"]) form.addEventListener(type, () => start().catch(() => {}));

  return { backend, json, tables };
})();
