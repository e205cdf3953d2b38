// The page's sections, in order.
import { advice } from "gpu/report/page/advice.js";
import { blocksViews } from "cpuside/blocks/report/page/blocks.js";
import { changes, gate } from "analysis/diff/page/changes.js";
import { comparison } from "gpu/report/page/comparison.js";
import { cpus, host, hostAdvice } from "cpuside/cache/report/page/host.js";
import { launches } from "gpu/report/page/launches.js";
import { machines } from "analysis/machines/page/machines.js";
import { model } from "gpu/report/page/model.js";
import { mpiViews } from "mpi/report/page/mpi.js";
import { notes } from "report/page/pieces/notes.js";
import { overview } from "gpu/report/page/overview.js";
import { rooflineViews } from "cpuside/roofline/report/page/roofline.js";
import { tune } from "tune/report/page/tune.js";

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
