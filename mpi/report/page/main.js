// The page's sections, in order.
import { notes } from "report/page/pieces/notes.js";
import { showPage } from "report/page/shell.js";
import { mpiViews } from "./mpi.js";

showPage([notes, ...mpiViews]);
