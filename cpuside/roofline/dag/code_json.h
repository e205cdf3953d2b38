// How a DagModule is stored in the app: as CBOR, by way of JSON. Member names are the keys.
#pragma once

#include "base/json.h"
#include "cpuside/roofline/dag/code.h"

namespace perfcast::roofline {

// Operations are many, so each is an array without keys.
inline void to_json(base::Json& json, const Operation& operation) {
  const Node& node = operation.node;
  json = std::tie(operation.form, node.opcode, node.floating, node.fused, node.lanes, node.bytes,
                  node.instruction, node.result, node.operands);
}
inline void from_json(const base::Json& json, Operation& operation) {
  Node& node = operation.node;
  size_t next = 0;
  const auto read = [&](auto&... fields) { (json.at(next++).get_to(fields), ...); };
  read(operation.form, node.opcode, node.floating, node.fused, node.lanes, node.bytes,
       node.instruction, node.result, node.operands);
}
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Edge, from, copies)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Segment, function, block, begins_function, edges, operations,
                                   words, end, line, callee, values, result)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FunctionNames, symbol, full, shorter, ignores_case)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DagFunction, names, arguments, registers, inlined)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModuleLine, file, directory, line, function)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DagModule, version, functions, removed, segments, lines)

}  // namespace perfcast::roofline
