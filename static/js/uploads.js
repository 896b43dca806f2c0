// Sends each file, chosen or dropped alone or in a folder, by itself, so that a bad one is named and costs nothing else.

const AT_ONCE = 3; // The browser's other connections stay free for the page.
const HIDDEN = /^(\.|~\$|(thumbs\.db|desktop\.ini|__macosx)$)/i; // Also what Office, Windows and macOS leave behind.
const waiting = [];
const requests = new WeakMap();
let sending = 0;
let walking = 0;
let heldBack = null; // A form that was sent while its files were still on their way.

function add(zone, files) {
  for (const file of files) {
    const count = zone.querySelectorAll(".upload:not(.refused)").length;
    const row = newRow(zone, file);
    if (file.size > zone.dataset.mostBytes) refuse(row, about(file, zone.dataset.tooLarge));
    else if (count >= zone.dataset.mostFiles) refuse(row, about(file, zone.dataset.tooMany));
    else waiting.push({ zone, row, file });
  }
  sendNext();
}

function newRow(zone, { name }) {
  const row = zone.querySelector("template").content.firstElementChild.cloneNode(true);
  row.querySelector(".name").textContent = name;
  return zone.querySelector("ul").appendChild(row);
}

// The folder has a row of its own while it is walked, so that a form sent meanwhile waits for its files.
async function addFolder(zone, folder) {
  const row = newRow(zone, folder);
  const files = [];
  let fault = "";
  walking += 1;
  try {
    for await (const entry of filesIn(folder)) {
      if (files.length >= zone.dataset.mostFiles) {
        fault = zone.dataset.folderCut;
        break;
      }
      files.push(await new Promise((resolve, reject) => entry.file(resolve, reject)));
    }
    if (!files.length) fault = zone.dataset.folderEmpty;
  } catch {
    fault = zone.dataset.folderUnread;
  }
  walking -= 1;
  const wanted = row.isConnected ? files : [];
  if (fault) refuse(row, about(folder, fault));
  else row.remove();
  add(zone, wanted);
}

async function* filesIn(folder) {
  const reader = folder.createReader();
  const entries = [];
  // A browser hands over a hundred at a time.
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    entries.push(...batch.filter(({ name }) => !HIDDEN.test(name)));
  }
  for (const entry of entries.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }))) {
    if (entry.isDirectory) yield* filesIn(entry);
    else yield entry;
  }
}

const about = (file, sentence) => sentence.replace("{name}", () => file.name);

function refuse(row, reason) {
  row.classList.add("refused");
  row.querySelector(".name").textContent = reason;
  row.querySelector(".muted").remove();
  row.querySelector("progress").remove();
  release(false);
}

function sendNext() {
  while (sending < AT_ONCE && waiting.length) {
    const upload = waiting.shift();
    if (upload.row.isConnected) send(upload);
  }
  if (!sending && !walking) release(true);
}

function send({ zone, row, file }) {
  const request = new XMLHttpRequest();
  const body = new FormData();
  const progress = row.querySelector("progress");
  body.append("file", file);
  request.upload.onprogress = ({ loaded, total }) => (progress.value = loaded / (total || 1));
  request.upload.onload = () => {
    progress.removeAttribute("value");
    row.querySelector(".muted").textContent = zone.dataset.reading;
  };
  request.onloadend = () => {
    sending -= 1;
    if (row.isConnected && request.status === 200) row.outerHTML = request.responseText;
    else if (row.isConnected) refuse(row, request.status === 422 ? request.responseText : about(file, zone.dataset.notSent));
    if (request.responseText.includes('class="warned"')) release(false);
    sendNext();
  };
  request.open("POST", zone.dataset.upload);
  request.setRequestHeader("X-CSRFToken", document.querySelector("[name=csrfmiddlewaretoken]").value);
  request.setRequestHeader("HX-Request", "true"); // An ended session then gets a 401, not the sign-in page.
  request.send(body);
  requests.set(row, request);
  sending += 1;
}

// If a file was refused or warned of meanwhile, the form stays for its sender to look at.
function release(goOn) {
  if (!heldBack) return;
  const { form, submitter, button, label } = heldBack;
  heldBack = null;
  button.textContent = label;
  if (!goOn) return;
  // htmx learns which button sent a form only from a click on it.
  if (submitter) submitter.click();
  else form.requestSubmit();
}

document.addEventListener(
  "submit",
  (event) => {
    const { target: form, submitter } = event;
    if (!form.querySelector(".upload progress")) return;
    event.preventDefault();
    event.stopPropagation();
    const button = form.querySelector("[data-waiting]");
    heldBack = { form, submitter, button, label: heldBack?.label ?? button.textContent };
    button.textContent = button.dataset.waiting;
  },
  true,
);

document.addEventListener("change", ({ target }) => {
  if (!target.matches(".dropzone input")) return;
  add(target.closest(".uploads"), [...target.files]);
  target.value = "";
});

document.addEventListener("click", ({ target }) => {
  const row = target.closest("[data-remove]")?.closest(".upload");
  if (!row) return;
  row.closest(".uploads").querySelector("input[type=file]").focus({ preventScroll: true });
  row.remove();
  requests.get(row)?.abort();
});

// The whole window takes a drop: a near miss would otherwise open the file and lose the form.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    const zone = document.querySelector(".uploads");
    if (!zone || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("dragging", type === "dragover");
    if (type !== "drop") return;
    for (const item of event.dataTransfer.items) {
      const entry = item.webkitGetAsEntry();
      if (entry?.isDirectory) addFolder(zone, entry);
      else if (item.kind === "file") add(zone, [item.getAsFile()]);
    }
  });
}
