// Keeps the selected option choice over a page load or a revision. It is kept by its order, since a
// revision renumbers the choices. If that order has changed, Take waits for a new selection.
const radiosOf = (element) => [...element.querySelectorAll("[name=choice]")];
const keyOf = (radio) => `choice ${radio.getAttribute("form")}`;

export function restoreChoices() {
  for (const section of document.querySelectorAll(".choices:has([name=choice])")) {
    const radios = radiosOf(section);
    const order = sessionStorage.getItem(keyOf(radios[0]));
    if (order) for (const radio of radios) radio.checked = radio.dataset.order === order;
    section.querySelector(".choose-again").hidden = radios.some((radio) => radio.checked);
  }
}

export function startChoices() {
  restoreChoices();
  document.addEventListener("change", ({ target: radio }) => {
    if (radio.name !== "choice") return;
    // The first choice is the one that the card leads with, in each revision.
    if (radio.defaultChecked) sessionStorage.removeItem(keyOf(radio));
    else sessionStorage.setItem(keyOf(radio), radio.dataset.order);
    restoreChoices();
  });
  document.addEventListener("click", (click) => {
    const card = click.target.closest("button[value=take]")?.closest("article");
    const radios = card ? radiosOf(card) : [];
    if (!radios.length || radios.some((radio) => radio.checked)) return;
    click.preventDefault();
    radios[0].focus();
    card.querySelector(".choose-again").scrollIntoView({ block: "center" });
  });
}
