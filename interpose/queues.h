// Every queue gets profiling, so that we can time its commands; the app is shown none of that.
#pragma once

#include <memory>

#include "interpose/state.h"

namespace perfcast::interpose {

// Null if the handle is no queue. Call without the State's lock.
std::shared_ptr<Queue> find_queue(cl_command_queue handle);

}  // namespace perfcast::interpose
