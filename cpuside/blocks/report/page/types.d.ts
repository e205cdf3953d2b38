// The data that these views draw.

/** As in the JSON document of docs/formats/json.md, but with addresses, source and mix in words. */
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
  /** The program, or the file of a suite. */
  subject: string;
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
