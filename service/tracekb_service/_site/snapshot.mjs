// Starts the library under Pyodide, and saves Python's memory: node snapshot.mjs PYODIDE FORM. It follows python.js.

import crypto from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [folder, form] = process.argv.slice(2);

// With no clock and no chance in it, the same library gives the same memory.
Date.now = () => Date.UTC(2020, 0);
performance.now = () => 0;
crypto.randomFillSync = globalThis.crypto.getRandomValues = (bytes) => bytes.fill(7);

try {
  const { loadPyodide } = await import(pathToFileURL(`${folder}/pyodide.mjs`));
  const pyodide = await loadPyodide({
    ...pythonWith(JSON.parse(readFileSync("sizes.json")), readFileSync("library")),
    indexURL: folder,
    _makeSnapshot: true,
  });
  answersIn(pyodide, form).warm_up();
  writeFileSync("memory", pyodide.makeMemorySnapshot());
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
