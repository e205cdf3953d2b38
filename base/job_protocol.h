// The messages between run_jobs and perfcast-job. They use CBOR, as JSON needs names to be UTF-8.
#pragma once

#include "base/job_runner.h"
#include "base/json.h"

namespace perfcast::base {

struct JobRequest {
  std::optional<double> seconds;
  std::string only_writes;
  bool watched = false;
};

struct JobAnswer {
  JobEnd end;
  std::string error;  // why it did not start
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobRequest, seconds, only_writes, watched)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExitStatus, code, signal, peak_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UsedFiles, opened, doubt)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobEnd, status, timed_out, used)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobAnswer, end, error)

inline std::string to_cbor(const Json& json) {
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

}  // namespace perfcast::base
