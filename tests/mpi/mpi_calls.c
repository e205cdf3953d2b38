// Every family of MPI calls, for 6 ranks. Each rank hashes what it gets, and rank 0 prints the
// hashes.
#include <getopt.h>
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

enum { size = 6, room = 64, large = 40000 };

static int rank;
static unsigned hash = 1;
static unsigned* const hash_address = &hash;
static int in[room];
static int out[room];
static const int counts[size] = {1, 2, 0, 3, 1, 2};
static const int places[size] = {20, 0, 5, 6, 12, 14};

static void mix(int value) { *hash_address = *hash_address * 31 + (unsigned)value; }

// Also gives control something received to depend on.
static void take(void) {
  for (int i = 0; i < room; ++i) {
    for (int step = in[i] & 3; step >= 0; --step) mix(in[i]);
    in[i] = rank + i;
    out[i] = rand() % 100;
  }
}

static void point_to_point(MPI_Comm world) {
  const int next = (rank + 1) % size;
  const int before = (rank + size - 1) % size;
  MPI_Request requests[2];
  MPI_Status status;
  int count = 0;
  MPI_Isend(out, 1 + rank, MPI_INT, next, 7 + rank, world, &requests[0]);
  MPI_Probe(before, MPI_ANY_TAG, world, &status);
  MPI_Get_count(&status, MPI_INT, &count);
  MPI_Recv(in, count, MPI_INT, before, status.MPI_TAG, world, MPI_STATUS_IGNORE);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  take();
  MPI_Sendrecv_replace(in, 9, MPI_INT, next, 0, before, 0, world, &status);
  mix(status.MPI_SOURCE);
  take();
  static int big[2][large];
  big[0][large - 1] = rank;
  MPI_Recv_init(big[1], large, MPI_INT, before, 1, world, &requests[0]);
  MPI_Send_init(big[0], large, MPI_INT, next, 1, world, &requests[1]);
  for (int i = 0; i < 3; ++i) {
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    mix(big[0][large - 1] = big[1][large - 1]);
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
  if (rank % 2 == 0) MPI_Ssend(out, 2, MPI_INT, next, 2, world);
  if (rank % 2 == 1) MPI_Recv(in, 2, MPI_INT, before, 2, world, MPI_STATUS_IGNORE);
  take();
}

static void collectives(MPI_Comm world) {
  const int own = counts[rank];
  int equal[size];
  int apart[size];
  for (int i = 0; i < size; ++i) {
    equal[i] = own;
    apart[i] = 4 * i;
  }
  MPI_Bcast(in, 5, MPI_INT, 2, world), take();
  MPI_Reduce(out, in, 4, MPI_INT, MPI_MIN, 3, world), take();
  MPI_Allreduce(out, in, 3, MPI_2INT, MPI_MAXLOC, world), take();
  MPI_Allreduce(MPI_IN_PLACE, in, 4, MPI_INT, MPI_BXOR, world), take();
  MPI_Scan(out, in, 2, MPI_INT, MPI_SUM, world), take();
  MPI_Exscan(out, rank == 0 ? out + 9 : in, 2, MPI_INT, MPI_SUM, world), take();
  MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, world), take();
  MPI_Reduce_scatter_block(out, in, 2, MPI_INT, MPI_MAX, world), take();
  MPI_Gather(rank == 1 ? MPI_IN_PLACE : out, 2, MPI_INT, in, 2, MPI_INT, 1, world), take();
  MPI_Gatherv(out, own, MPI_INT, in, counts, places, MPI_INT, 4, world), take();
  MPI_Scatter(out, 3, MPI_INT, in, 3, MPI_INT, 5, world), take();
  MPI_Scatterv(out, counts, places, MPI_INT, in, own, MPI_INT, 0, world), take();
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT, world), take();
  MPI_Allgatherv(out, own, MPI_INT, in, counts, places, MPI_INT, world), take();
  MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, in, 2, MPI_INT, world), take();
  MPI_Alltoallv(out, equal, apart, MPI_INT, in, counts, places, MPI_INT, world), take();
  MPI_Barrier(world);
}

static void communicators(MPI_Comm world) {
  MPI_Comm half;
  MPI_Comm grid;
  MPI_Comm row;
  MPI_Comm some;
  MPI_Group all;
  MPI_Group chosen;
  int sides[2] = {0, 0};
  MPI_Comm_split(world, rank % 2, -rank, &half);
  MPI_Comm_rank(half, &in[9]);
  MPI_Sendrecv(out, 3, MPI_INT, (in[9] + 1) % 3, 0, in, 3, MPI_INT, (in[9] + 2) % 3, 0, half,
               MPI_STATUS_IGNORE);
  take();
  MPI_Dims_create(size, 2, sides);
  MPI_Cart_create(world, 2, sides, (int[]){1, 0}, 0, &grid);
  MPI_Cart_coords(grid, rank, 2, in);
  MPI_Cart_shift(grid, 0, 2, &in[2], &in[3]);
  MPI_Cart_shift(grid, 1, -1, &in[4], &in[5]);
  MPI_Cart_sub(grid, (int[]){1, 0}, &row);
  MPI_Allgather(out, 1, MPI_INT, in + 6, 1, MPI_INT, row);
  for (int ranks = 1; ranks < 200; ++ranks) {
    int three[3] = {0, 0, 0};
    MPI_Dims_create(ranks, 3, three);
    mix(three[0] * 100 + three[1]);
  }
  take();
  MPI_Comm_group(world, &all);
  MPI_Group_incl(all, 3, (int[]){4, 1, 2}, &chosen);
  MPI_Comm_create(world, chosen, &some);
  if (some != MPI_COMM_NULL) MPI_Bcast(in, 1, MPI_INT, 0, some);
  take();
}

static void datatypes(MPI_Comm world) {
  struct Pair {
    double weight;
    int id;
  } pairs[2] = {{rank, 1}, {2.5 * rank, 2}};
  MPI_Datatype types[4];
  MPI_Type_vector(3, 2, 5, MPI_INT, &types[0]);
  MPI_Type_indexed(size, counts, places, MPI_INT, &types[1]);
  MPI_Type_create_subarray(2, (int[]){8, 8}, (int[]){3, 2}, (int[]){1, 5}, MPI_ORDER_C, MPI_INT,
                           &types[2]);
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(struct Pair, id)},
                         (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &types[3]);
  for (int i = 0; i < 4; ++i) {
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    MPI_Type_commit(&types[i]);
    MPI_Type_get_extent(types[i], &lower, &extent);
    mix((int)(1000 * lower + extent));
    MPI_Bcast(i < 3 ? (void*)in : pairs, i == 2 ? 1 : 2, types[i], 4, world);
    take();
  }
  for (int i = 0; i < pairs[1].weight; ++i) mix(pairs[1].id + i * i);
}

// Composes the maps x -> a x + b, which does not commute. Each lies at an odd place, with a gap.
static void compose(void* left, void* right, int* count, MPI_Datatype* type) {
  (void)type;
  for (int i = 0; i < *count; ++i) {
    const int* first = (int*)left + 3 * i + 1;
    int* second = (int*)right + 3 * i + 1;
    second[1] = (second[0] * first[1] + second[1]) % 1009;
    second[0] = second[0] * first[0] % 1009;
  }
}

static void own_operation(MPI_Comm world) {
  MPI_Datatype pair;
  MPI_Datatype spaced;
  MPI_Op op;
  MPI_Type_create_indexed_block(1, 2, (int[]){1}, MPI_INT, &pair);
  MPI_Type_create_resized(pair, 0, 3 * sizeof(int), &spaced);
  MPI_Type_commit(&spaced);
  MPI_Op_create(compose, 0, &op);
  MPI_Allreduce(out, in, 4, spaced, op, world), take();
  MPI_Reduce(rank == 4 ? MPI_IN_PLACE : out, in, 4, spaced, op, 4, world), take();
  MPI_Scan(MPI_IN_PLACE, in, 3, spaced, op, world), take();
  MPI_Reduce_scatter_block(out, in, 2, spaced, op, world), take();
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int option = 0; (option = getopt(argc, argv, "ab")) != -1;) {
    MPI_Barrier(MPI_COMM_WORLD);
    mix(option);
  }
  srand(rank + 1);  // NOLINT(bugprone-random-generator-seed)
  take();
  point_to_point(MPI_COMM_WORLD);
  collectives(MPI_COMM_WORLD);
  communicators(MPI_COMM_WORLD);
  datatypes(MPI_COMM_WORLD);
  if (optind < argc) own_operation(MPI_COMM_WORLD);
  MPI_Gather(&hash, 1, MPI_INT, in, 1, MPI_INT, 0, MPI_COMM_WORLD);
  for (int i = 0; i < size && rank == 0; ++i) printf("%d\n", in[i]);
  MPI_Finalize();
  exit(0);
}
