// The run page: its title and clock, its tabs, links to steps, and the parts that load when they are seen.

import { isLive } from "./live.js";

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const timeline = byId("timeline");

// A part with data-load is fetched when it comes into view, and again if it changes while in view.

const loaded = new WeakMap();
let reloading;

function loadVisible() {
  reloading = null;
  for (const part of all("[role=tabpanel][data-load], details[open] > [data-load]")) {
    const version = part.closest("[data-version]")?.dataset.version ?? byId("version").value;
    if (part.closest("[hidden], details:not([open])") || loaded.get(part) === version) continue;
    loaded.set(part, version);
    htmx.ajax("GET", part.dataset.load, { source: part, target: part, swap: "patchInside" }).catch(() => loaded.delete(part));
  }
}

document.addEventListener("toggle", loadVisible, true);

// Tabs.

function select(tab) {
  for (const other of all("[role=tab]")) {
    other.ariaSelected = other === tab;
    other.tabIndex = other === tab ? 0 : -1;
    byId(other.getAttribute("aria-controls")).hidden = other !== tab;
  }
  loadVisible();
}

for (const [at, tab] of all("[role=tab]").entries()) {
  tab.addEventListener("click", () => {
    select(tab);
    history.replaceState(null, "", `#${tab.getAttribute("aria-controls")}`);
  });
  tab.addEventListener("keydown", (event) => {
    const tabs = all("[role=tab]");
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    tabs.at(to).focus();
    tabs.at(to).click();
  });
}

// An address may name a tab or a step.

function follow(hash) {
  const name = hash.slice(1);
  if (byId(`tab-${name}`)) return select(byId(`tab-${name}`));
  if (!/^step-\d+$/.test(name)) return;
  const step = byId(name);
  if (!step) {
    byId("earlier")?.addEventListener("htmx:afterOnLoad", () => byId("earlier") || follow(hash), { once: true });
    return byId("earlier")?.click();
  }
  for (let fold = step.querySelector("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  step.querySelector("summary").focus({ preventScroll: true });
  step.scrollIntoView({ block: "center" });
}

addEventListener("hashchange", () => follow(location.hash));
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#']");
  if (link) follow(link.hash);
  if (target.id === "dismiss") byId("choices").open = false;
});
addEventListener("DOMContentLoaded", () => {
  timeline.scrollTop = timeline.scrollHeight;
  setTimeout(() => follow(location.hash));
});

// The list follows new steps only for a reader who is at its end and has nothing open.

let following = false;

document.addEventListener("patching", () => {
  const atEnd = timeline.scrollHeight - timeline.scrollTop - timeline.clientHeight < 8;
  following = atEnd && !timeline.querySelector("details[open]");
});

document.addEventListener("patched", () => {
  if (following) timeline.scrollTop = timeline.scrollHeight;
  document.title = `${byId("status").dataset.standing} · ${byId("live").dataset.task} · iagenify`;
  reloading ??= setTimeout(loadVisible, 700);
});

// The socket shows what an action did. Without one, only a fresh load can.

document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr, requestConfig } }) => {
  if (xhr.status === 204 && requestConfig.elt.matches("form, button") && !isLive()) location.reload();
});

// The clock counts on from the server's last word, as runs/web/captions.py words it.

let told = { seconds: null, at: 0 };

setInterval(() => {
  const clock = byId("elapsed");
  if (clock.dataset.seconds !== told.seconds || !("active" in byId("status").dataset)) {
    told = { seconds: clock.dataset.seconds, at: Date.now() };
  }
  const seconds = Number(told.seconds) + Math.floor((Date.now() - told.at) / 1000);
  const minutes = Math.floor(seconds / 60);
  const short = minutes ? `${minutes} min ${seconds % 60} s` : `${seconds} s`;
  const words = minutes >= 60 ? `${Math.floor(minutes / 60)} h ${minutes % 60} min` : short;
  if (clock.textContent !== words) clock.textContent = words;
}, 250);
