// The data that analysis/report/html.cpp, html_launch.cpp and html_host.cpp put in the page. Keys that
// docs/reports.md describes mean the same here.

/** A section of the page, or of a launch. It is left out if `draw` gives null. */
interface View<Data> {
  /** It is drawn only if the data has this key. */
  key: string;
  id: string;
  title: string;
  draw(data: Data): Node | null;
}

/** What any verb may give. Views see the chosen one of `results` merged into it. */
interface PageData {
  title: string;
  notes?: string[];
  results?: { label: string }[];
}

interface Result {
  label: string;
  machine: Machine;
  order: string;
  seed: number;
  registers: number;
  warm: boolean;
  tolerance: number;
  replay_device: string;
  overview: Overview;
  launches: Launch[];
  /** Launches that did not fit in the page. */
  left_out: number;
}

interface Report extends Result {
  results: Result[];
  sources: string[];
}

interface CacheLevel {
  size: number;
  sets: number;
  ways: number;
  line: number;
  sector: number;
  policy: string;
  write: string;
}

interface Description<Level> {
  name: string;
  title: string;
  sources: string;
  validation: string;
  changes: string[];
  levels: Record<string, Level>;
}

interface Machine extends Description<CacheLevel> {
  sms: number;
  warp_width: number;
  max_warps: number;
  sector: number;
  banks: number;
  bank_bytes: number;
}

/** `seconds` covers the `timed` ones of `count`. */
interface EventTotal {
  count: number;
  bytes: number;
  timed: number;
  seconds: number;
}

/** `seconds` and `wasted` are scaled up to `count`, from those timed and those simulated. */
interface LaunchTotal {
  count: number;
  timed: number;
  seconds: number;
  simulated: number;
  wasted: number;
}

interface KernelRow extends LaunchTotal {
  kernel: string;
  global: string;
  local: string;
  /** The number of its first recorded launch, or 0. */
  first: number;
}

interface Overview extends LaunchTotal {
  kernels: KernelRow[];
  more_kernels: number;
  events: Record<string, EventTotal>;
}

interface Place {
  file: string;
  line: number;
}

interface Finding extends Place {
  rule: string;
  buffer: string;
  /** The program is wrong, not slow. */
  fault?: boolean;
  evidence: string;
  change: string;
  saving: { amount: number; unit: string; bytes: number };
}

interface LevelCounts {
  read_hits: number;
  read_misses: number;
  write_hits: number;
  write_misses: number;
  write_backs: number;
  cold: number;
  capacity: number;
  conflict: number;
  // Only on a CPU.
  coherence?: number;
  prefetches?: number;
}

interface DramCounts {
  read_bytes: number;
  write_bytes: number;
}

/** Of a launch, a line or a buffer. */
interface Traffic {
  /** Loads, stores and atomics. */
  accesses: [number, number, number];
  requests: number;
  /** Sectors and wavefronts. */
  cost: number;
  ideal: number;
  /** Bytes. */
  moved: number;
  wasted: number;
  dram: number;
  /** For each cache level: hits, and all reads. */
  reads: [number, number][];
}

type Space = "global" | "local" | "constant" | "image" | "private";

interface KernelBuffer extends Traffic {
  region: number;
  name: string;
  space: Space;
  bytes: number;
  element_bytes: number;
  address: number;
}

interface LineTraffic extends Traffic {
  line: number;
  /** Only if the file's source is not in the page. */
  text?: string;
}

interface SourceFile {
  name: string;
  /** An index into `sources`; null if it did not fit, and absent if it is not known. */
  source?: number | null;
  kernel_line?: number;
  lines: LineTraffic[];
}

/** One warp's request. A lane that took no part has no offset. */
interface Example {
  group: number;
  first_lane: number;
  offsets: (number | null)[];
  cost: number;
  ideal: number;
}

/** An instruction, together with the buffer that it reached. */
interface Port extends Place {
  op: "load" | "store" | "atomic";
  region: number;
  size: number;
  requests: number;
  cost: number;
  ideal: number;
  example?: Example;
}

interface Sample {
  accesses: number;
  kept: number;
  groups: { group: number; kept: number; complete: boolean }[];
  /**
   * Position, port, group, first lane, 1 if it is in the overview, then each lane's offset or null.
   * A position is the step from the request before, and an offset from the lane before.
   */
  requests: [number, number, number, number, number, ...(number | null)[]][];
}

/** By bin: its limit, its reads, and the misses of a cache of that size. */
interface Reuse {
  bytes: number[];
  reads: number[];
  misses: number[];
  beyond: number;
}

interface LaunchHeading {
  number: number;
  kernel: string;
  status: "verified" | "differs" | "skipped";
  reason: string;
  largest_error: number;
  device: string;
  global_size: number[];
  local_size: number[] | null;
  global_offset: number[];
  measured_seconds?: number;
  /** How often the app launched this kernel with this range. */
  times_run: number;
  notes: string[];
  advice: Finding[];
}

interface Simulation extends Record<Space, Record<string, number>> {
  total: Traffic;
  levels: Record<string, LevelCounts>;
  dram: DramCounts;
  groups: number;
  estimated: boolean;
  occupancy: { groups_per_sm: number; warps_per_sm: number; limited_by: string; l1_bytes: number };
  time_bound: { seconds: number; resource: string; resources: Record<string, number> };
  // A launch that touches no memory has none of these.
  reuse: Record<string, Reuse>;
  buffers: KernelBuffer[];
  files: SourceFile[];
  ports: (Port | null)[];
  sample: Sample;
}

type Launch = LaunchHeading & Partial<Simulation>;

/** What a launch's views see. */
type ShownLaunch = LaunchHeading & Simulation & { report: Report };

type Cpu = Description<CacheLevel & { shared: boolean; prefetch: string }>;

/** Of host code: a line, an access, an object, a function, a thread, or all. */
interface HostTraffic {
  loads: number;
  stores: number;
  /** L1's reads and writes. An access that straddles two lines is two. */
  lookups: number;
  /** By level. */
  misses: number[];
  /** The commonest of L1's misses. */
  cause: string;
  dram: number;
}

interface HostLine extends HostTraffic {
  line: number;
  text: string;
  /** Those with most misses, of `distinct` in all. */
  accesses: (HostTraffic & { text: string; op: string })[];
  distinct: number;
}

interface HostFile extends Pick<SourceFile, "name" | "source"> {
  lines: HostLine[];
}

type NamedTraffic = HostTraffic & { name: string };

/** Files, lines, objects and functions have the most misses first. */
interface Host {
  title: string;
  machine: Cpu;
  total: HostTraffic;
  /** Loaded and stored. */
  asked_bytes: [number, number];
  false_sharing: number;
  levels: Record<string, LevelCounts>;
  dram: DramCounts;
  reuse: Record<string, Reuse>;
  advice: (Finding & { function: string })[];
  files: HostFile[];
  objects: (NamedTraffic & Place & { kind: string; bytes: number })[];
  functions: NamedTraffic[];
  processes: NamedTraffic[];
  threads: NamedTraffic[];
  untraced: (Place & { function: string; reason: string })[];
  untraced_places: number;
  notes: string[];
  /** What did not fit: "12 of 4,108 lines". */
  cuts: string[];
}

interface HostReport {
  host: Host;
  results: { host?: Host }[];
  sources: string[];
}

/** What host code's views see. */
type ShownHost = Host & { sources: string[] };

interface RooflinePlot {
  x: [number, number];
  y: [number, number];
  point: [number, number];
  /** The highest first. */
  lines: { name: string; roof: boolean; height: number; colour: number; ends: number[][] }[];
  caption: string;
}

/** A unit, or with a `size` a buffer. */
interface RooflineResource {
  ops: number;
  span: number;
  issue_span: number;
  stall_span: number;
  max_occupancy: number;
  size?: number;
  mean_occupancy?: number | null;
}

/** The JSON document of docs/roofline.md, with `scheduled`, `plot` and the lines' names. */
interface Roofline {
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

/** As in the JSON document of docs/blocks.md, but with addresses, source and mix in words. */
interface Block {
  object: string;
  function: string;
  address: string;
  weight: number;
  hex: string;
  isa: string;
  source: string;
  mix: string;
  cycles: number | null;
  no_cycles: string;
  instructions: { address: string; text: string; source: string; samples: number }[];
  callers: { object: string; function: string; share: number }[];
  occurrences: { run: string; function: string; weight: number }[];
}

/** Each list holds the rows that fit, and `notes` says if any did not. */
interface Blocks {
  samples: number;
  method: string;
  event: string;
  cpus: Record<string, string>;
  notes: string[];
  block_count: number;
  unattributed_weight: number;
  blocks: Block[];
  functions: { object: string; function: string; weight: number; blocks: number }[];
  unattributed: { object: string; reason: string; weight: number }[];
  runs: {
    name: string;
    knobs: Record<string, string>;
    status: string;
    detail: string;
    samples: number;
    seconds: number;
    resumed: boolean;
  }[];
}

interface TuneTiming {
  name: string;
  seconds: number[];
  median: number | null;
  noise: number | null;
  failure: string;
}

interface TuneRegion {
  name: string;
  verdict: string;
  loops: string[];
  code: string;
  validation: string;
  original: TuneTiming | null;
  best: TuneTiming | null;
  baselines: TuneTiming[];
  finalists: TuneTiming[];
  hopeless: number;
  notes: string[];
  trials: { status: string; seconds: number[] }[];
}

interface Tune {
  search: string;
  build: string;
  threads: number;
  regions: TuneRegion[];
  refused: { line: number; reason: string }[];
}

interface MpiPrediction {
  ranks: number;
  seconds: number;
  compute_seconds: number;
  transfer_seconds: number;
  waiting_seconds: number;
  imbalance: number;
  efficiency: number;
  node_hours: number;
  peak_bytes_per_rank: number;
  machine: { name: string };
  assumptions: string[];
  not_modelled: string[];
  sites: {
    call: string;
    place: string;
    transfer_seconds: number;
    waiting_seconds: number;
    stops_scaling: boolean;
  }[];
  loops: { function: string; place: string; seconds: number; rate: number }[];
}

interface MpiProfile {
  ranks: number;
  seconds: number;
  mpi_seconds: number;
  notes: string[];
  sites: {
    call: string;
    place: string;
    calls: number;
    bytes: number;
    peers: number;
    seconds: number;
    most_seconds: number;
  }[];
  matrix: number[][];
  group: number;
}

interface MpiEstimate {
  ranks: number;
  seconds: number;
  low: number | null;
  high: number | null;
}

interface MpiFit {
  warnings: string[];
  total: {
    points: { ranks: number; seconds: number }[];
    estimates: MpiEstimate[];
    curve: [number, number][];
  };
  sites: {
    site: string;
    formula: string;
    warning: string;
    error: number | null;
    estimates: MpiEstimate[];
  }[];
}

/** Each figure is its value and its text. */
interface ChangedMetric {
  name: string;
  before: [number, string];
  after: [number, string];
  change: [number, string];
}

interface Change {
  name: string;
  remarks: { text: string; warns: boolean }[];
  metrics: ChangedMetric[];
}

interface Link {
  latency_us: number;
  gb_per_second: number;
}

type ListedMachine =
  | (Machine & { kind: "gpu" })
  | (Description<CacheLevel & { latency: number }> & { kind: "cpu"; dram_latency: number })
  | (Description<never> & { kind: "cluster"; network: Link; node: Link & { ranks: number } });
