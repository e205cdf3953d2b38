// Where an object that is compiled for a prediction carries its IR.
#pragma once

namespace perfcast::instrument {

// It holds a 64-bit size and bitcode, padded to 8 bytes. The linker joins those of all objects.
inline constexpr const char* ir_section = "perfcast_ir";

}  // namespace perfcast::instrument
