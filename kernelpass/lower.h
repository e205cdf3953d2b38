// Rewrites builtins that hide accesses or need the work-group as plain loads, stores and barriers.
#pragma once

namespace llvm {
class Function;
}

namespace perfcast::kernelpass {

// Before optimisation, so that the optimiser sees through them as a GPU's compiler does:
//   vload4(i, p)        ->  load <4 x float>, p + 4 * i
//   vload_half2(i, p)   ->  vload_half2(0, p + 2 * i)
void lower_vector_accesses(llvm::Function& function);

// After optimisation. Gives the kernel a prologue (see ir.h), and:
//   get_global_id(0)            ->  computed by runtime.cl
//   memcpy, memmove, memset     ->  accesses as wide as the alignment allows, up to 16 bytes
//   async_work_group_copy       ->  for (i = lane; i < n; i += lanes) to[i] = from[i]
//   wait_group_events           ->  barrier
//   work_group_reduce_add(x)    ->  scratch[lane] = x; barrier; sum of scratch; barrier
//   printf, fences, prefetches  ->  nothing
// Throws base::Error, with the cause, if the kernel holds something that cannot be replayed.
void lower_kernel(llvm::Function& kernel);

}  // namespace perfcast::kernelpass
