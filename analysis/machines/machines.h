// Machines' descriptions, and the forms in which they are shown.
#pragma once

#include <string>
#include <vector>

#include "machines/cluster.h"
#include "machines/cpu.h"
#include "machines/gpu.h"

namespace perfcast::report {

struct Machines {
  std::vector<machines::Gpu> gpus;
  std::vector<machines::Cpu> cpus;
  std::vector<machines::Cluster> clusters;
};

std::string machine_list_text(const Machines& machines);
std::string machine_text(const machines::Gpu& machine);
std::string machine_text(const machines::Cpu& cpu);
std::string machine_text(const machines::Cluster& cluster);
std::string machines_json(const Machines& machines);
std::string machines_html(const Machines& machines);

}  // namespace perfcast::report
