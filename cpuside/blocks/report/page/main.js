// The page's sections, in order.
import { notes } from "report/page/pieces/notes.js";
import { showPage } from "report/page/shell.js";
import { blocksViews } from "./blocks.js";

showPage([notes, ...blocksViews]);
