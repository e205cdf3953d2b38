// The data that these views draw.

interface Link {
  latency_us: number;
  gb_per_second: number;
}

type ListedMachine =
  | (Machine & { kind: "gpu" })
  | (Description<CacheLevel & { latency: number }> & { kind: "cpu"; dram_latency: number })
  | (Description<never> & { kind: "cluster"; network: Link; node: Link & { ranks: number } });
