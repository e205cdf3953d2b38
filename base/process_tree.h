// Ends processes with all that they have started, whatever their process group or session.
#pragma once

#include <sys/types.h>

#include <functional>

namespace perfcast::base {

// The helper process of cleanup.h. It is never killed here, since it has its own work to finish.
inline constexpr const char* cleanup_program = "perfcast-clean";

// Sends SIGTERM first, so that srun and mpirun can cancel their remote tasks, and SIGKILL half a
// second later. The calling process is spared.
void end_process_trees(const std::function<bool(pid_t id, pid_t parent)>& is_root);

}  // namespace perfcast::base
