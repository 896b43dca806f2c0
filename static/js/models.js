// The forms for a model and for web search.

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-picks-model]") || !target.value) return;
  const model = target.form.elements.model;
  model.value = target.value;
  model.dispatchEvent(new Event("input", { bubbles: true }));
});

// A test's verdict is about the settings as they were.
document.addEventListener("input", () => document.querySelector("#outcome")?.replaceChildren());

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.matches("form")) target.querySelector("[aria-invalid=true], [data-invalid] input")?.focus();
});

// htmx shows nothing when a request fails.
for (const failure of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(failure, ({ detail }) => {
    if (detail.xhr.getResponseHeader("HX-Redirect")) return;
    const place = detail.target.matches(".outcome") ? detail.target : detail.target.querySelector("#outcome");
    place?.replaceChildren(document.querySelector("#unanswered").content.cloneNode(true));
  });
}
