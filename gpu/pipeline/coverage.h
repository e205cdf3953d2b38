// Which launches a request chooses, and which of the app's other launches they stand for.
#pragma once

#include "gpu/gpu.h"
#include "gpu/worker/protocol.h"

namespace perfcast::gpu {

// Returns indices into `kernels`, which names each launch's kernel. Throws base::Error if there are
// launches and the selection leaves none.
std::vector<size_t> choose_launches(const std::vector<std::string>& kernels,
                                    const Selection& selection);

// Fills in what each answer stands for, and drops the launches that were recorded only in case
// their work differed, if it did not. Returns the chosen kernels' launches that nothing stands for.
std::vector<trace::Unrepresented> apply_coverage(const trace::Recording& recording,
                                                 const Selection& selection,
                                                 std::vector<Answer>& answers);
// A trace file must say the same without its recording, and is written before any work is known.
void prepare_for_trace(const trace::Recording& recording, const Selection& selection,
                       std::vector<Task>& tasks);

}  // namespace perfcast::gpu
