// Buttons that fill in fields (presets and top-ups), and Ctrl+Enter to send a form from its text.

const values = (button) => Object.entries(JSON.parse(button.dataset.fill));

function markChosen() {
  for (const button of document.querySelectorAll("[data-fill]")) {
    button.ariaPressed = values(button).every(([name, value]) => button.form.elements[name].value === value);
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-fill]");
  for (const [name, value] of button ? values(button) : []) {
    button.form.elements[name].value = value;
    button.form.elements[name].dispatchEvent(new Event("input", { bubbles: true }));
  }
});

document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) target.form?.requestSubmit();
});

document.addEventListener("input", markChosen);
document.addEventListener("htmx:afterSettle", ({ target, detail }) => {
  markChosen();
  // A form that comes back from being sent has been refused.
  if (detail.requestConfig?.verb === "post" && target.matches("form")) target.querySelector("[aria-invalid=true]")?.focus();
});
markChosen();
