// The covariance matrix of N quantities, from their samples.
#include "kernel.h"

#ifndef N
#define N 1200
#endif
#define SAMPLES (N * 7 / 6)

static void covariance(double count, double x[SAMPLES][N], double mean[N], double result[N][N]) {
#pragma scop
  for (int q = 0; q < N; q++) {
    mean[q] = 0;
    for (int s = 0; s < SAMPLES; s++) mean[q] += x[s][q];
    mean[q] /= count;
  }
  for (int s = 0; s < SAMPLES; s++)
    for (int q = 0; q < N; q++) x[s][q] -= mean[q];
  for (int p = 0; p < N; p++)
    for (int q = p; q < N; q++) {
      result[p][q] = 0;
      for (int s = 0; s < SAMPLES; s++) result[p][q] += x[s][p] * x[s][q];
      result[p][q] /= count - 1;
      result[q][p] = result[p][q];
    }
#pragma endscop
}

int main(void) {
  void* x = new_array(SAMPLES * N);
  void* mean = new_array(N);
  void* result = new_array(N * N);
  const int samples = SAMPLES;
  TIMED(covariance(samples, x, mean, result));
  print_checksum(result, N * N);
  return 0;
}
