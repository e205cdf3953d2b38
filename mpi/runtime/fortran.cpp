// The Fortran bindings that only a prediction needs. A real run takes them from Open MPI.

#include "mpi/runtime/fortran_bindings.h"

#include <cstring>

using namespace perfcast::mpi::fortran;

PERFCAST_BIND(initialized, MPI_Initialized)
PERFCAST_BIND(finalized, MPI_Finalized)
PERFCAST_BIND(query_thread, MPI_Query_thread)
PERFCAST_BIND(abort, MPI_Abort)
PERFCAST_BIND(get_count, MPI_Get_count)
PERFCAST_BIND(get_elements, MPI_Get_elements)
PERFCAST_BIND(buffer_attach, MPI_Buffer_attach)
PERFCAST_BIND(pack, MPI_Pack)
PERFCAST_BIND(unpack, MPI_Unpack)
PERFCAST_BIND(pack_size, MPI_Pack_size)
PERFCAST_BIND(get_address, MPI_Get_address)
PERFCAST_BIND(comm_rank, MPI_Comm_rank)
PERFCAST_BIND(comm_size, MPI_Comm_size)
PERFCAST_BIND(comm_free, MPI_Comm_free)
PERFCAST_BIND(comm_split_type, MPI_Comm_split_type)
PERFCAST_BIND(comm_create, MPI_Comm_create)
PERFCAST_BIND(comm_group, MPI_Comm_group)
PERFCAST_BIND(comm_set_errhandler, MPI_Comm_set_errhandler)
PERFCAST_BIND(group_incl, MPI_Group_incl)
PERFCAST_BIND(group_excl, MPI_Group_excl)
PERFCAST_BIND(group_size, MPI_Group_size)
PERFCAST_BIND(group_rank, MPI_Group_rank)
PERFCAST_BIND(group_free, MPI_Group_free)
PERFCAST_BIND(dims_create, MPI_Dims_create)
PERFCAST_BIND(cart_coords, MPI_Cart_coords)
PERFCAST_BIND(cart_rank, MPI_Cart_rank)
PERFCAST_BIND(cart_shift, MPI_Cart_shift)
PERFCAST_BIND(cart_get, MPI_Cart_get)
PERFCAST_BIND(cart_sub, MPI_Cart_sub)
PERFCAST_BIND(cartdim_get, MPI_Cartdim_get)
PERFCAST_BIND(op_free, MPI_Op_free)
PERFCAST_BIND(type_contiguous, MPI_Type_contiguous)
PERFCAST_BIND(type_vector, MPI_Type_vector)
PERFCAST_BIND(type_create_hvector, MPI_Type_create_hvector)
PERFCAST_BIND(type_indexed, MPI_Type_indexed)
PERFCAST_BIND(type_create_hindexed, MPI_Type_create_hindexed)
PERFCAST_BIND(type_create_indexed_block, MPI_Type_create_indexed_block)
PERFCAST_BIND(type_create_hindexed_block, MPI_Type_create_hindexed_block)
PERFCAST_BIND(type_create_darray, MPI_Type_create_darray)
PERFCAST_BIND(type_get_true_extent, MPI_Type_get_true_extent)
PERFCAST_BIND(type_create_subarray, MPI_Type_create_subarray)
PERFCAST_BIND(type_create_resized, MPI_Type_create_resized)
PERFCAST_BIND(type_dup, MPI_Type_dup)
PERFCAST_BIND(type_commit, MPI_Type_commit)
PERFCAST_BIND(type_free, MPI_Type_free)
PERFCAST_BIND(type_size, MPI_Type_size)
PERFCAST_BIND(type_get_extent, MPI_Type_get_extent)

extern "C" double mpi_wtime_() { return MPI_Wtime(); }
extern "C" double mpi_wtick_() { return MPI_Wtick(); }

PERFCAST_FORTRAN(type_create_struct) {
  integer(a[5]) =
      MPI_Type_create_struct(integer(a[0]), &integer(a[1]), static_cast<MPI_Aint*>(a[2]),
                             HandleArray<MPI_Datatype>(a[3], integer(a[0]), true).value,
                             HandleArray<MPI_Datatype>(a[4], 1, false).value);
}

// It only keeps the compiler from holding its argument in a register.
extern "C" void mpi_f_sync_reg_(void* /*buffer*/) {}

// Fortran has no use for the address.
PERFCAST_FORTRAN(buffer_detach) {
  void* address = nullptr;
  integer(a[2]) = MPI_Buffer_detach(static_cast<void*>(&address), &integer(a[1]));
}

// The length of a Fortran string follows the other arguments.
PERFCAST_FORTRAN(get_processor_name) {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  integer(a[2]) = MPI_Get_processor_name(name.data(), &integer(a[1]));
  const auto room = reinterpret_cast<size_t>(a[3]);
  std::memset(a[0], ' ', room);
  std::memcpy(a[0], name.data(), std::min<size_t>(room, integer(a[1])));
}
