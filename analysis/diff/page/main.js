// The page's sections, in order.
import { notes } from "report/page/pieces/notes.js";
import { showPage } from "report/page/shell.js";
import { changes, gate } from "./changes.js";

showPage([gate, notes, changes]);
