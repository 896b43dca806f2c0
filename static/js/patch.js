// Makes parts of the page equal to what the server sent, touching only what differs. So focus, open
// rows, typed text, selections and scroll positions all stay as the reader left them.
//
//   data-parent="id"   a new element goes at the end of that one
//   data-keep          what is inside arrives by another way, and is left alone
//   data-key="value"   the element is left alone until its key changes, and then replaced

htmx.defineExtension("patch", {
  handleSwap(style, target, fragment) {
    if (style !== "patch" && style !== "patchInside") return false;
    const focused = document.activeElement;
    document.dispatchEvent(new Event("patching"));
    const patched = style === "patch" ? placeAll(fragment) : [morphChildren(target, fragment)];
    if (document.activeElement === document.body && focused.isConnected) focused.focus({ preventScroll: true });
    document.dispatchEvent(new CustomEvent("patched", { detail: patched.filter(Boolean) }));
    return patched.filter(Boolean);
  },
});

// Streamed text can arrive just before the row that shows it, so what has no place yet waits for one.
const early = new Map();

function placeAll(fragment) {
  for (const fresh of fragment.children) early.delete(fresh.id);
  return [...fragment.children, ...early.values()].map((fresh) => {
    const old = document.getElementById(fresh.id);
    const placed = old ? morph(old, fresh) : document.getElementById(fresh.dataset.parent)?.appendChild(fresh);
    if (placed) early.delete(fresh.id);
    else early.set(fresh.id, fresh);
    return placed;
  });
}

function morph(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return old;
  }
  if ("keep" in fresh.dataset || (fresh.dataset.key && fresh.dataset.key === old.dataset.key)) return old;
  if (fresh.dataset.key) {
    old.replaceWith(fresh);
    return fresh;
  }
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  return morphChildren(old, fresh);
}

function morphChildren(parent, fresh) {
  const unnamed = [...parent.childNodes].filter((node) => !node.id);
  const wanted = [...fresh.childNodes].map((node) => {
    const at = node.id ? -1 : unnamed.findIndex((old) => old.nodeName === node.nodeName);
    const old = node.id ? document.getElementById(node.id) : unnamed.splice(at, at < 0 ? 0 : 1)[0];
    return old?.nodeName === node.nodeName ? morph(old, node) : adopt(node);
  });
  const kept = new Set(wanted);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
  return parent;
}

// A new element may hold one that the page already has, such as a row that moved to a new section.
function adopt(fresh) {
  for (const inner of fresh.querySelectorAll?.("[id]") ?? []) {
    const old = fresh.contains(inner) && document.getElementById(inner.id);
    if (old) inner.replaceWith(morph(old, inner));
  }
  return fresh;
}
