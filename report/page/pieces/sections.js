// Draws a list of views.
import { element } from "./dom.js";

/**
 * A section for each view whose key the data has.
 * @param {View<any>[]} views
 * @param {object} data
 * @param {"h2" | "h3"} heading
 */
export function drawViews(views, data, heading) {
  return views.flatMap((view) => {
    const body = view.key in data && view.draw(data);
    return body
      ? [element("section", { id: view.id }, element(heading, {}, view.title), body)]
      : [];
  });
}
