// Heat in a plate that cools a little everywhere, by Jacobi's method, until it has settled.
// halo [CELLS [TOLERANCE]]: each rank has CELLS x CELLS, and trades its edges with four neighbours.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { north, south, west, east, sides };

static void trade_edges(double* u, int n, const int* neighbour, MPI_Datatype column,
                        MPI_Comm grid) {
  const int row = n + 2;
  double* inner[sides] = {u + row + 1, u + n * row + 1, u + row + 1, u + row + n};
  double* outer[sides] = {u + 1, u + (n + 1) * row + 1, u + row, u + row + n + 1};
  MPI_Request requests[2 * sides];
  for (int side = 0; side < sides; ++side) {
    const int count = side < west ? n : 1;
    MPI_Datatype type = side < west ? MPI_DOUBLE : column;
    MPI_Irecv(outer[side], count, type, neighbour[side], side ^ 1, grid, &requests[side]);
    MPI_Isend(inner[side], count, type, neighbour[side], side, grid, &requests[sides + side]);
  }
  MPI_Waitall(2 * sides, requests, MPI_STATUSES_IGNORE);
}

// Gives the largest change.
static double relax(const double* restrict u, double* restrict next, int n) {
  const int row = n + 2;
  double largest = 0;
  for (int y = 1; y <= n; ++y) {
    for (int at = y * row + 1; at <= y * row + n; ++at) {
      next[at] = 0.225 * (u[at - row] + u[at + row] + u[at - 1] + u[at + 1]) + 0.1;
      const double change = fabs(next[at] - u[at]);
      largest = change > largest ? change : largest;
    }
  }
  return largest;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int n = rank == 0 && argc > 1 ? (int)strtol(argv[1], NULL, 10) : 256;
  const double tolerance = argc > 2 ? strtod(argv[2], NULL) : 1e-5;
  MPI_Bcast(&n, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (n < 1 || n > 20000) MPI_Abort(MPI_COMM_WORLD, 2);

  int shape[2] = {0, 0};
  const int periodic[2] = {0, 0};
  int neighbour[sides];
  MPI_Comm grid = MPI_COMM_NULL;
  MPI_Datatype column = MPI_DATATYPE_NULL;
  MPI_Dims_create(ranks, 2, shape);
  MPI_Cart_create(MPI_COMM_WORLD, 2, shape, periodic, 0, &grid);
  MPI_Cart_shift(grid, 0, 1, &neighbour[north], &neighbour[south]);
  MPI_Cart_shift(grid, 1, 1, &neighbour[west], &neighbour[east]);
  MPI_Type_vector(n, 1, n + 2, MPI_DOUBLE, &column);
  MPI_Type_commit(&column);

  double* u = calloc((size_t)(n + 2) * (n + 2), sizeof *u);
  double* next = calloc((size_t)(n + 2) * (n + 2), sizeof *next);
  if (u == NULL || next == NULL) MPI_Abort(MPI_COMM_WORLD, 1);
  double change = 0;
  int iterations = 0;
  // The change starts at 0.1 and shrinks by a tenth each time: 0.1 * 0.9^88 < 1e-5.
#pragma perfcast iterations 89
  do {
    trade_edges(u, n, neighbour, column, grid);
    change = relax(u, next, n);
    MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, grid);
    double* const old = u;
    u = next;
    next = old;
    ++iterations;
  } while (change > tolerance);

  if (rank == 0) printf("%d iterations, last change %.6e\n", iterations, change);
  free(u);
  free(next);
  MPI_Type_free(&column);
  MPI_Finalize();
  return 0;
}
