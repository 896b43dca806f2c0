// A key or a link that is shown once. Reloading the page must not send the form that made it again.

const secret = document.querySelector("[data-shown-once]");
history.replaceState(null, "", secret.dataset.shownOnce);
secret.querySelector("button").focus();
