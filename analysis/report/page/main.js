// The page's sections, in order.
import { advice } from "./advice.js";
import { blocksViews } from "./blocks.js";
import { changes, gate } from "./changes.js";
import { comparison } from "./comparison.js";
import { cpus, host, hostAdvice } from "./host.js";
import { launches } from "./launches.js";
import { machines } from "./machines.js";
import { model } from "./model.js";
import { mpiViews } from "./mpi.js";
import { notes } from "./notes.js";
import { overview } from "./overview.js";
import { rooflineViews } from "./roofline.js";
import { tune } from "./tune.js";

export const views = [
  gate,
  advice,
  hostAdvice,
  notes,
  overview,
  comparison,
  launches,
  model,
  cpus,
  host,
  ...rooflineViews,
  ...blocksViews,
  tune,
  ...mpiViews,
  changes,
  machines,
];
