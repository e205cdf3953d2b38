// A nest in isl, with its dependences and the space of its schedules.
#pragma once

#include <optional>

#include "base/isl_context.h"
#include "tune/search/space.h"
#include "tune/extract/nest.h"

namespace perfcast::loop {

// What the parameters were in the program's run.
struct Sizes {
  Vector typical;  // in the call that took longest
  Vector least;    // over all calls; empty if that is not known
};

class Model {
 public:
  // NOLINTNEXTLINE(bugprone-exception-escape): isl's objects are copied, never moved.
  struct Access {
    isl::map relation;  // of the instances that run
    // Over counters, parameters and 1; none if a subscript divides or chooses.
    std::optional<std::vector<Vector>> subscripts;
  };
  // NOLINTNEXTLINE(bugprone-exception-escape): isl's objects are copied, never moved.
  struct Statement {
    const trace::NestStatement* source = nullptr;
    isl::set domain;
    std::vector<Access> accesses;
  };

  // Throws isl::exception, also for text that isl cannot read.
  Model(const base::IslContext& isl, trace::Nest nest, Sizes sizes);
  Model(const Model&) = delete;

  // Fills in `dependences` and `space`. Throws isl::exception, TooHard and base::Error.
  void analyse();

  isl::union_set domain(const Statements& chosen) const;
  isl::union_map accesses(bool writes, std::optional<size_t> variable = {}) const;
  isl::set elements(size_t variable, bool reads, bool writes) const;
  // `wrap` is a format for the row's value, such as "floor(({})/4)".
  isl::union_pw_aff function(const Vector& row, const Statements& chosen,
                             const std::string& wrap = "{}") const;
  // The affine dimensions of a schedule. Those with a division or with cases are left out.
  std::vector<Vector> rows_of(const isl::union_map& schedule) const;
  isl::union_map schedule_of(const std::vector<Vector>& rows) const;
  // With all its dimensions, in one space for every statement.
  isl::union_map read_schedule(const std::vector<std::string>& maps) const;

  const base::IslContext& isl;
  const trace::Nest nest;
  const Sizes sizes;
  isl::set context;  // the parameters for which new code runs
  isl::set typical;
  std::vector<Statement> statements;
  std::vector<Statement> epilogue;
  isl::union_map original;
  isl::union_map dependences;  // flow, anti and output
  Space space;

 private:
  Statement read(const trace::NestStatement& source) const;
  std::vector<std::optional<Vector>> affine_outputs(const isl::map& map) const;
  std::vector<Vector> constraints_of(isl::basic_set set) const;
  void add_dependences(const isl::map& pairs);
  Shape shape_of(unsigned statement) const;

  std::string parameters_;  // "[n, m] -> "
};

// Which write each read sees.
isl::union_flow data_flow(const isl::union_map& reads, const isl::union_map& writes,
                          const isl::union_map& schedule);

}  // namespace perfcast::loop
