// ping_pong BYTES [TIMES]: ranks 0 and 1 pass a message back and forth, for `mpi fit --cluster`.
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int bytes = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 8;
  const long times = argc > 2 ? strtol(argv[2], NULL, 10) : 2000;
  char* message = calloc(bytes + 1, 1);
  for (long turn = 0; turn < 2 * times && rank < 2; ++turn) {
    if (turn % 2 == rank) {
      MPI_Send(message, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
    } else {
      MPI_Recv(message, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
  free(message);
  MPI_Finalize();
  return 0;
}
