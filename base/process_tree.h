// Ends processes with all that they have started, whatever their process group or session.
#pragma once

#include <sys/types.h>

#include <functional>

namespace perfcast::base {

// The name of the program of cleanup.h. It is spared, since it has its own work to finish.
inline constexpr const char* cleanup_program = "perfcast-clean";

// First with SIGTERM, so that srun and mpirun can cancel what they have started elsewhere, and
// after half a second with SIGKILL. The caller itself stays.
void end_process_trees(const std::function<bool(pid_t id, pid_t parent)>& is_root);

}  // namespace perfcast::base
