// Splits C-like source into lines, and marks its comments and keywords.
import { element } from "./dom.js";

const keywords =
  "(?:__)?(?:kernel|global|local|constant|private)|const|restrict|volatile|static|inline|struct|" +
  "typedef|if|else|for|while|do|switch|case|break|continue|return|void|bool|size_t|unsigned|" +
  "(?:u?(?:char|short|int|long)|half|float|double)\\d*";
const token = new RegExp(
  String.raw`(//.*|/\*[^]*?(?:\*/|$))|"(?:\\.|[^"\\\n\r])*"|(#\w+|\b(?:${keywords})\b)`,
  "g",
);

/**
 * @param {string} source
 * @returns {{text: string, kind: string}[][]} each line's pieces
 */
export function splitLines(source) {
  /** @type {{text: string, kind: string}[][]} */
  const lines = [[]];
  /** @type {(piece: string, kind: string) => void} */
  const add = (piece, kind) =>
    piece.split(/\r\n|\r|\n/).forEach((text, i) => {
      if (i > 0) lines.push([]);
      if (text) lines[lines.length - 1].push({ text, kind });
    });
  let done = 0;
  for (const match of source.matchAll(token)) {
    add(source.slice(done, match.index), "");
    add(match[0], match[1] ? "comment" : match[2] ? "keyword" : "");
    done = match.index + match[0].length;
  }
  add(source.slice(done), "");
  if (lines[lines.length - 1].length === 0) lines.pop();
  return lines;
}

/** @param {{text: string, kind: string}[]} pieces */
export function codeLine(pieces) {
  const code = element("code");
  for (const { text, kind } of pieces)
    code.append(kind ? element("span", { class: kind }, text) : text);
  return code;
}
