// Makes a loop end after a given number of iterations, instead of on a floating-point test.
//
//   do { ... } while (change > tolerance);   ->   while (hint(change > tolerance, ++done < COUNT));
#pragma once

#include <llvm/IR/Module.h>

namespace perfcast::mpi {

// `place` is "file:line" of the loop or of its test; the file may lack its folders. The count is
// perfcast_hints[index]. False if no such loop is there.
bool apply_hint(llvm::Module& module, const std::string& place, unsigned index);

}  // namespace perfcast::mpi
