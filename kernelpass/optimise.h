// Turns each kernel into one function without calls, with the loads and stores that a GPU's
// compiler would keep.
#pragma once

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace perfcast::kernelpass {

// Inlines everything, then runs -O2 without the vectorisers; or, if not `fully`, only moves
// variables into registers, which changes no access to global, local or constant memory.
void optimise(llvm::Module& module, bool fully);

// Removes unreachable blocks, and gives every cycle one entry and one back edge.
void normalise_loops(llvm::Function& function);

}  // namespace perfcast::kernelpass
