// The page's one tooltip.
import { element } from "./dom.js";

const tip = element("div", { id: "tooltip", role: "status", hidden: "" });
const gap = 14;

/**
 * @param {number} x in the window
 * @param {number} y
 * @param {string} title
 * @param {[string, string][]} facts each one's name and value
 */
export function showTooltip(x, y, title, facts) {
  const rows = facts.flatMap(([name, value]) => [
    element("dt", {}, name),
    element("dd", {}, value),
  ]);
  tip.replaceChildren(element("strong", {}, title), element("dl", {}, ...rows));
  tip.hidden = false;
  if (!tip.isConnected) document.body.append(tip);
  /** @type {(at: number, size: number, room: number) => string} */
  const beside = (at, size, room) =>
    `${Math.max(0, at + gap + size > room ? at - gap - size : at + gap)}px`;
  tip.style.left = beside(x, tip.offsetWidth, document.documentElement.clientWidth);
  tip.style.top = beside(y, tip.offsetHeight, document.documentElement.clientHeight);
}

export function hideTooltip() {
  tip.hidden = true;
}

addEventListener("scroll", hideTooltip);
