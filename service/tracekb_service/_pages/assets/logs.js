// A job's logs in the browser: read from the disk, and packed into a link. A log is { name, bytes }.
"use strict";

const logs = (() => {
  // The name under which the text area is sent, and the one that it has in a link. See _pages/job.py.
  const PASTED = "Pasted log";
  const PASTE_IN_A_LINK = "log";
  const LINK_MARK = "#log=";
  // No link that a page makes unpacks to this much.
  const MAX_LINK_BYTES = 32 * 2 ** 20;
  // Enough of a file for the library to say what kind it is.
  const HEAD_BYTES = 4096;
  const PACKED = /\.(?:t?gz|t?bz2?|t?xz|lzma|zstd?|zip|tar)$/i;

  const ofText = (name, text) => ({ name, bytes: new TextEncoder().encode(text) });
  const sizeOf = (some) => some.reduce((sum, { bytes }) => sum + bytes.length, 0);
  const inWords = (size) => (size < 1e6 ? `${Math.ceil(size / 1e3)} kB` : `${(size / 1e6).toFixed(1)} MB`);

  function decoded(bytes) {
    return new TextDecoder({ "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2)]).decode(bytes);
  }

  /** A log that was rotated while it was open starts with zeros, so those do not count. */
  function isText(bytes) {
    const head = decoded(bytes.subarray(0, HEAD_BYTES)).replace(/^\0+/, "");
    return head !== "" && head.replace(/[^\0-\x06\x0e-\x1a\ufffd]/g, "").length <= head.length / 8;
  }

  /** Unpacks gzip data, and stops at `limit` bytes. */
  async function gunzipped(bytes, limit) {
    const reader = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")).getReader();
    const chunks = [];
    for (let size = 0; size <= limit; size += chunks.at(-1).length) {
      const { done, value } = await reader.read().catch(() => {
        throw new Error("The gzip data is broken or cut off.");
      });
      if (done) return new Uint8Array(await new Blob(chunks).arrayBuffer());
      chunks.push(value);
    }
    reader.cancel();
    throw new Error(`The log is larger than ${inWords(limit)} when it is unpacked.`);
  }

  /** A plain or gzip log's text. It throws an Error whose message is for the reader. */
  async function textOf({ name, bytes }, limit) {
    const plain = bytes[0] === 0x1f && bytes[1] === 0x8b ? await gunzipped(bytes, limit) : bytes;
    if (plain.length && !isText(plain)) throw new Error(`${name} is not a log: it does not start with text.`);
    return decoded(plain);
  }

  async function bytesOf(name, blob) {
    const unreadable = () => Promise.reject(new Error(`${name} cannot be read. If it is still being written, add it again.`));
    return new Uint8Array(await blob.arrayBuffer().catch(unreadable));
  }

  /** Of a checkpoint or an image in a folder only the start is read, from which the library names it and passes it over. */
  async function worthReading({ name, blob }) {
    const head = blob.slice(0, HEAD_BYTES);
    const isLog = !name.includes("/") || PACKED.test(name) || isText(await bytesOf(name, head));
    return { name, blob: isLog ? blob : head };
  }

  /** Reads { name, blob } files at once, since a browser refuses to read one that has changed since it was picked. */
  async function read(chosen, room, limitInWords) {
    const files = await Promise.all(chosen.map(worthReading));
    if (files.reduce((sum, { blob }) => sum + blob.size, 0) > room) {
      const { name, blob } = files.reduce((largest, file) => (file.blob.size > largest.blob.size ? file : largest));
      const why = `With ${name} (${inWords(blob.size)}), the job is larger than this page's limit of ${limitInWords}.`;
      throw new Error(`${why} The command takes any size: run 'tracekb match job.log'.`);
    }
    return Promise.all(files.map(async ({ name, blob }) => ({ name, bytes: await bytesOf(name, blob) })));
  }

  /** One job of both lists. A log that has grown takes the place of its earlier self, and a name in use gets a number. */
  function joined(held, added) {
    const job = new Map(held.map(({ name, bytes }) => [name, bytes]));
    for (const { name, bytes } of added) {
      const isFree = (key) => key !== PASTED && (!job.has(key) || job.get(key).every((byte, at) => byte === bytes[at]));
      let key = name;
      for (let copy = 2; !isFree(key); copy++) key = `${name} (${copy})`;
      job.set(key, bytes);
    }
    return Array.from(job, ([name, bytes]) => ({ name, bytes }));
  }

  const picked = (files) => Array.from(files, (blob) => ({ name: blob.name, blob }));

  /** Gives a file system entry the shape of a handle. */
  function asHandle(entry) {
    const called = (method, owner) => new Promise(method.bind(owner));
    async function* values() {
      const reader = entry.createReader();
      for (let batch; (batch = await called(reader.readEntries, reader)).length; ) yield* batch.map(asHandle);
    }
    return { name: entry.name, kind: entry.isFile ? "file" : "directory", getFile: () => called(entry.file, entry), values };
  }

  async function filesIn(handle, folder) {
    const name = folder + handle.name;
    if (handle.kind === "file") return [{ name, blob: await handle.getFile() }];
    const visible = [];
    for await (const inner of handle.values()) if (!inner.name.startsWith(".")) visible.push(inner);
    visible.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    return (await Promise.all(visible.map((inner) => filesIn(inner, `${name}/`)))).flat();
  }

  /** The files of a drop, with those in its folders. */
  async function dropped(transfer) {
    const items = [...transfer.items].filter((item) => item.webkitGetAsEntry());
    if (!items.some((item) => item.webkitGetAsEntry().isDirectory)) return picked(transfer.files);
    // For a page on a disk Chrome lists a folder only through a handle, which other browsers and plain HTTP lack.
    const handleOf = (item) =>
      (location.protocol === "file:" && item.getAsFileSystemHandle?.()) || asHandle(item.webkitGetAsEntry());
    const handles = await Promise.all(items.map(handleOf));
    return (await Promise.all(handles.map((handle) => filesIn(handle, "")))).flat();
  }

  /** This page's address with [name, text] pairs in its fragment, which a browser sends to no server. */
  async function linkTo(pairs) {
    const packed = new Blob([JSON.stringify(pairs)]).stream().pipeThrough(new CompressionStream("gzip"));
    const bytes = new Uint8Array(await new Response(packed).arrayBuffer());
    const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
    const fragment = base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
    return location.href.split(/[?#]/)[0] + LINK_MARK + fragment;
  }

  const hasLink = () => location.hash.startsWith(LINK_MARK);

  /** What this page's address carries: the `text` of a paste, and `files`. */
  async function linked() {
    try {
      const base64 = location.hash.slice(LINK_MARK.length).replaceAll("-", "+").replaceAll("_", "/");
      const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
      const pairs = JSON.parse(decoded(await gunzipped(bytes, MAX_LINK_BYTES)));
      const paste = pairs.find(([name]) => name === (pairs[1] ? PASTED : PASTE_IN_A_LINK));
      const files = pairs.filter((pair) => pair !== paste).map(([name, text]) => ofText(String(name), text));
      return { text: String(paste?.[1] ?? ""), files };
    } catch {
      throw new Error("This link is cut off or damaged. Ask for it again.");
    }
  }

  return { PASTED, dropped, hasLink, inWords, joined, linked, linkTo, ofText, picked, read, sizeOf, textOf };
})();
