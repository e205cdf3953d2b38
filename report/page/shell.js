// Builds the page from the data that it carries, and the views that a result registers.
import { element, button } from "./pieces/dom.js";
import { drawViews } from "./pieces/sections.js";

/** @param {View<any>[]} views the sections, in order */
export function showPage(views) {
  /** @type {PageData} */
  const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
  const results = data.results ?? [];
  const main = element("main");
  const links = element("nav", { "aria-label": "Sections" });
  const tabs =
    results.length > 1 ? results.map((result, i) => button(result.label, () => show(i))) : [];

  /** @param {number} chosen an index into `results` */
  function show(chosen) {
    const sections = drawViews(views, { ...data, ...results[chosen] }, "h2");
    main.replaceChildren(...sections);
    links.replaceChildren(
      ...sections.map(({ id, firstChild }) =>
        element("a", { href: `#${id}` }, firstChild?.textContent),
      ),
    );
    tabs.forEach((tab, i) => tab.setAttribute("aria-pressed", String(i === chosen)));
  }

  document.title = `${data.title} · perfcast`;
  document.body.append(
    element(
      "header",
      { class: "masthead" },
      element("span", { class: "brand" }, "perfcast"),
      element("h1", {}, data.title),
      results.length === 1 && element("span", { class: "tag" }, results[0].label),
      tabs.length > 0 &&
        element(
          "div",
          { class: "tabs", id: "results", role: "group", "aria-label": "Result" },
          ...tabs,
        ),
      links,
    ),
    main,
  );
  show(0);
}
