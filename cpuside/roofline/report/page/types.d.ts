// The data that these views draw.

interface RooflinePlot {
  x: [number, number];
  y: [number, number];
  point: [number, number];
  /** The highest first. */
  lines: { name: string; roof: boolean; height: number; ends: [number, number][] }[];
  caption: string;
}

/** A unit, or with a `size` a buffer. */
interface RooflineResource {
  ops: number;
  span: number;
  issue_span: number;
  stall_span: number;
  max_occupancy: number;
  waited_cycles: number;
  prefetches: number;
  size?: number;
  mean_occupancy?: number | null;
}

/** The JSON document of docs/formats/json.md, with `scheduled`, `plot` and the lines' names. */
interface Roofline {
  function: string;
  machine: Cpu;
  flops: number;
  cycles: number;
  flops_per_cycle: number;
  seconds: number | null;
  bytes: number;
  data_set_lines: number;
  bottleneck: string;
  explanation: string;
  /** "1 call, from cold caches" */
  scheduled: string;
  notes: string[];
  resources: Record<string, RooflineResource>;
  lines: {
    name: string;
    function: string;
    source: string;
    cycles: number;
    flops: number;
    nodes: number;
  }[];
  sensitivities: { resource: string; change: string; cycles: number; speed_up: number }[];
  plot?: RooflinePlot;
}
