// Choosing a provider fills in the upstream form.

document.addEventListener("change", ({ target }) => {
  if (target.name !== "provider") return;
  const fields = target.form.elements;
  const nameIsOurs = [...fields.provider].some((choice) => choice.value === fields.name.value);
  if (nameIsOurs || !fields.name.value) fields.name.value = target.value;
  fields.kind.value = target.dataset.kind;
  fields.base_url.value = target.dataset.baseUrl;
  fields.base_url.placeholder = target.dataset.example;
});
