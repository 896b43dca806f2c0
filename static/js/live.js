// The socket's state, and telling the reader when a run that was active has ended.

import "./patch.js";

const GONE = 4404;
const TRY_AGAIN = 4012;
const connection = document.getElementById("connection");
const notify = document.getElementById("notify");
const trouble = document.getElementById("trouble");

htmx.config.wsReconnectDelay = (tries) => Math.min(250 * 2 ** tries, 2500) * (0.75 + Math.random() / 2);

export const isLive = () => connection.dataset.state === "live";

function showConnection(state) {
  connection.dataset.state = state;
  connection.textContent = connection.dataset[state];
}

document.addEventListener("htmx:wsAfterMessage", () => isLive() || showConnection("live"));

// Deleting a run closes its socket, and that must not interrupt the way back to the list.
let leaving = false;
addEventListener("beforeunload", () => (leaving = true));
addEventListener("submit", (event) => (leaving ||= !event.defaultPrevented));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

document.addEventListener("htmx:wsClose", ({ detail: { event, socketWrapper } }) => {
  showConnection("lost");
  if (event.code === GONE) {
    if (!leaving) location.reload();
  } else if ([TRY_AGAIN, 1000, 1001, 1005].includes(event.code)) {
    // The extension retries only after the other codes, and a proxy that restarts may send any.
    setTimeout(socketWrapper.reconnect, 2000);
  }
});

for (const failure of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(failure, () => (trouble.hidden = false));
}
document.addEventListener("htmx:afterRequest", ({ detail }) => detail.successful && (trouble.hidden = true));

const wanted = () => localStorage.notify === "yes" && Notification.permission === "granted";

if ("Notification" in window && isSecureContext) {
  notify.hidden = false;
  notify.ariaPressed = wanted();
  notify.addEventListener("click", async () => {
    const turnOn = !wanted();
    if (turnOn && (await Notification.requestPermission()) === "denied") alert(notify.dataset.blocked);
    localStorage.notify = turnOn ? "yes" : "no";
    notify.ariaPressed = wanted();
  });
}

const activeRuns = () => [...document.querySelectorAll("[data-run][data-active]")].map((it) => it.dataset.run);
let active = [];

document.addEventListener("patching", () => (active = activeRuns()));
document.addEventListener("patched", () => {
  for (const id of active) {
    const ended = document.querySelector(`[data-run="${id}"]:not([data-active])`);
    if (ended && !notify.hidden && wanted() && !document.hasFocus()) {
      const body = ended.closest("[data-task]").dataset.task;
      const notice = new Notification(ended.dataset.standing, { body, tag: `run-${id}` });
      notice.onclick = () => window.focus();
    }
  }
});
