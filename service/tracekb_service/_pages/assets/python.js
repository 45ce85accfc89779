// How Pyodide is set up, alike for the build that saves its memory and for the worker that takes that memory up.

/** Options for `loadPyodide`. `bytes` holds the library's files one after another, and `sizes` has [path, size] pairs. */
function pythonWith(sizes, bytes) {
  return {
    env: { TRACEKB_CACHE: "", RAPIDFUZZ_IMPLEMENTATION: "python", PYTHONDONTWRITEBYTECODE: "1", PYTHONHASHSEED: "0" },
    _sysExecutable: "python",
    fsInit(disk, { sitePackages }) {
      let start = 0;
      for (const [name, size] of sizes) {
        const path = `${sitePackages}/${name}`;
        disk.mkdirTree(path.slice(0, path.lastIndexOf("/")));
        disk.writeFile(path, bytes.subarray(start, (start += size)), { canOwn: true });
      }
    },
  };
}

const answersIn = (pyodide, form) => pyodide.pyimport("tracekb_service._site.in_browser.answers").answers_for(form);
