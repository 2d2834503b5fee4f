// The form is plain HTML, so that Enter submits it. The server hears of it through three inputs.
const typed = (form) => Array.from(form.querySelectorAll("[data-input]"), (field) => [
  field.dataset.input,
  field.value,
]);
const tell = (name, value) => Shiny.setInputValue(name, value, { priority: "event" });

document.addEventListener("input", (event) => {
  if (event.target.form?.id === "person_form") tell("draft", typed(event.target.form));
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  tell("submitted", typed(event.target));
});
// An upload that fails never reaches the server, so the last results go as soon as one starts.
for (const name of ["change", "drop"]) {
  document.addEventListener(name, (event) => {
    if (name === "drop" || event.target.id === "file") {
      const [file] = (event.dataTransfer ?? event.target).files;
      if (file) tell("upload_size", file.size);
    }
  }, true);
}
