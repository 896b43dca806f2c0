// The list of runs: its title counts the decisions, and its total follows the rows.

import "./live.js";

const title = document.title;
let timer;

function countDecisions() {
  const count = document.querySelectorAll("#decisions .run-row").length;
  document.title = count ? `(${count}) ${title}` : title;
}

function refreshTotal() {
  timer = null;
  if (!document.hidden && document.getElementById("total")) htmx.trigger("#total", "stale");
}

countDecisions();
document.addEventListener("visibilitychange", refreshTotal);
document.addEventListener("patched", () => {
  countDecisions();
  timer ??= setTimeout(refreshTotal, 2000);
});

document.addEventListener("htmx:configRequest", ({ detail: { elt, formData } }) => {
  // An address to share holds only the filters that are set.
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  // When every match is on the page, its total needs no second search.
  if (elt.id === "total" && !document.getElementById("pages")) {
    formData.set("shown", [...document.querySelectorAll(".run-row")].map((row) => row.dataset.run).join());
  }
});
