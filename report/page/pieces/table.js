// A table that sorts by any column.
import { bar } from "./bars.js";
import { button, element } from "./dom.js";
import { count, maybe } from "./format.js";

/**
 * A column with a `format` holds numbers, and any other text.
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number | null | undefined} value
 * @property {(value: number) => string} [format]
 * @property {(row: Row) => Node | string} [cell] shown in place of the value
 * @property {boolean} [bar] whether to draw the value too
 * @property {string} [hint]
 */

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} row
 * @param {number} most the column's largest value, if it has bars
 */
function cell(column, row, most) {
  const value = column.value(row);
  const number = typeof value === "number" ? value : null;
  const content = column.cell?.(row) ?? (column.format ? maybe(number, column.format) : `${value}`);
  return element(
    "td",
    { class: column.format ? "number" : "" },
    column.bar
      ? element(
          "span",
          { class: "with-bar" },
          element("span", {}, content),
          bar((number ?? 0) / most),
        )
      : content,
  );
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} given in the order in which they first appear
 * @param {number} limit how many to show until the reader asks for all
 */
export function table(columns, given, limit = 12) {
  const rows = [...given];
  const most = columns.map(
    (column) => (column.bar && d3.max(rows, (row) => Number(column.value(row)))) || 1,
  );
  const body = element("tbody");
  const more = button(
    `Show all ${count(rows.length)} rows`,
    () => {
      limit = Infinity;
      fill();
    },
    { class: "more" },
  );

  function fill() {
    body.replaceChildren();
    for (const row of rows.slice(0, limit)) {
      body.append(element("tr", {}, ...columns.map((column, i) => cell(column, row, most[i]))));
    }
    more.hidden = rows.length <= limit;
  }

  /** @param {number} index */
  function sortBy(index) {
    const { value, format } = columns[index];
    const before = headings[index].getAttribute("aria-sort");
    const descending = before ? before === "ascending" : Boolean(format);
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[index].setAttribute("aria-sort", descending ? "descending" : "ascending");
    const compare = descending ? d3.descending : d3.ascending;
    rows.sort((a, b) => compare(value(a) ?? -Infinity, value(b) ?? -Infinity));
    fill();
  }

  const headings = columns.map(({ title, format, hint, bar: drawn }, i) =>
    element(
      "th",
      { scope: "col", class: format && !drawn ? "number" : "", title: hint ?? "" },
      button(title, () => sortBy(i)),
    ),
  );
  fill();
  const head = element("thead", {}, element("tr", {}, ...headings));
  return element("div", { class: "frame" }, element("table", {}, head, body), more);
}
