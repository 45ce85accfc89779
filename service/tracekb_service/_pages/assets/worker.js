// Runs the library under Pyodide, off the page's thread. The first message holds the runtime; the others are questions.
// It follows python.js.

const EMPTY_MODULE = new TextEncoder().encode("\0asm\x01\0\0\0");

async function unpacked(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function start({ form, lock, sizes, packed }) {
  // Where WebAssembly is off or a file is damaged, Pyodide would wait for ever. These two steps fail at once.
  await WebAssembly.compile(EMPTY_MODULE);
  const files = {};
  await Promise.all(Object.keys(packed).map(async (name) => (files[name] = await unpacked(packed[name]))));
  // Pyodide asks for its files by address, and gets them from memory.
  self.fetch = async (address) =>
    new Response(files[String(address).split("/").pop()], { headers: { "Content-Type": "application/wasm" } });
  // Pyodide refuses a worker that has this function, and Chrome starts no module worker for a page on a disk.
  self.importScripts = undefined;

  const moduleOf = (name) => import(URL.createObjectURL(new Blob([files[name]], { type: "text/javascript" })));
  const { loadPyodide } = await moduleOf("pyodide.mjs");
  const { default: create } = await moduleOf("pyodide.asm.mjs");
  const pyodide = await loadPyodide({
    ...pythonWith(sizes, files.library),
    indexURL: "memory://pyodide/",
    lockFileContents: lock,
    // Pyodide copies a saved memory into its own without making room for it first.
    async createPyodideModule(settings) {
      const module = await create(settings);
      module._free(module._malloc(settings.INITIAL_MEMORY ?? 0));
      return module;
    },
    _loadSnapshot: files.memory,
  });
  delete files.memory;
  const answers = answersIn(pyodide, form);

  return (question) => {
    const converted = pyodide.toPy(question);
    try {
      return JSON.parse(answers.reply(converted));
    } finally {
      converted.destroy();
    }
  };
}

let started;

onmessage = async ({ data, ports: [port] }) => {
  try {
    const reply = await (started ??= start(data));
    port.postMessage(data.name ? reply(data) : {});
  } catch (error) {
    console.error(error);
    port.postMessage({ error: error.type ?? error.message });
  }
};
