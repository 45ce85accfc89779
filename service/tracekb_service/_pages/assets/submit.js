// Sends the paste box to the service, and shows the result without loading the page again.
"use strict";

(() => {
  function post(query, job) {
    const body = new FormData();
    for (const { name, bytes } of job) body.append("file", new Blob([bytes]), name);
    return fetch(`./?${query}`, { method: "POST", body }).catch(() => {
      throw new Error("The log could not be sent. Check that the service is running.");
    });
  }

  // For the page of a proxy in between, or of a failure.
  const unexpected = ({ status }) =>
    new Error(`The service answered with status ${status}. Try the command: tracekb match job.log`);

  async function json(query, job) {
    const response = await post(query, job);
    return response.json().catch(() => Promise.reject(unexpected(response)));
  }

  pastePage({
    async answer(job) {
      const response = await post("result", job);
      const html = await response.text();
      if (!/^\s*<(article class="card"|p class="alert")/.test(html)) throw unexpected(response);
      return html;
    },
    excerpt: (job) => json("excerpt", job),
    lines: (job, source, line) => json(new URLSearchParams({ line, source }), job),
  });
})();
