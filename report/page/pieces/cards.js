// A row of headline figures.
import { element } from "./dom.js";

/** @param {{label: string, value: string, detail: string}[]} figures */
export function cards(figures) {
  return element(
    "dl",
    { class: "cards" },
    ...figures.map(({ label, value, detail }) =>
      element(
        "div",
        { class: "panel" },
        element("dt", {}, label),
        element("dd", { class: "figure" }, value),
        element("dd", { class: "caption" }, detail),
      ),
    ),
  );
}
