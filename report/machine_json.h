// A machine, as it stands in every JSON result.
#pragma once

#include "machines/cluster.h"
#include "machines/cpu.h"
#include "report/json.h"

namespace perfcast::report {

Json machine_json(const machines::Gpu& machine);
Json machine_json(const machines::Cpu& cpu);
Json machine_json(const machines::Cluster& cluster);

}  // namespace perfcast::report
