"""Small programs whose host code the reports' tests explain."""

from benchmarks.harness import PERFCAST, run

N = 128

SWEEPS = f"""\
#include <stdlib.h>
enum {{ N = {N} }};
static double by_columns(const double *grid) {{
  double sum = 0;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      sum += grid[j * N + i];  // </script><b>walk
  return sum;
}}
static int never(const void *a, const void *b) {{ return a != b; }}
int main(void) {{
  double *grid = aligned_alloc(64, N * N * sizeof *grid);
  for (int i = 0; i < N * N; i++) grid[i] = 1;
  qsort(grid, 1, sizeof *grid, never);
  return by_columns(grid) != N * N;
}}
"""
LINES = {"walk": 7, "allocate": 12, "fill": 13, "untraced": 14}

THREADS = """\
#include <pthread.h>
static _Alignas(64) volatile long counts[2];
static void *count(void *own) {
  for (int i = 0; i < 100000; i++) counts[(long)own] += 1;
  return 0;
}
int main(void) {
  pthread_t first, second;
  pthread_create(&first, 0, count, (void *)0);
  pthread_create(&second, 0, count, (void *)1);
  return pthread_join(first, 0) || pthread_join(second, 0);
}
"""

RANKS = """\
#include <mpi.h>
int data[2000];
int main(void) {
  int rank;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < 1000 * (rank + 1); i++) data[i] = i;
  return MPI_Finalize();
}
"""

MIXED = """\
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
float data[1024];
int main(void) {
  for (int i = 0; i < 1024; i++) data[i] = i;
  const char *source = "kernel void twice(global float *a) { a[get_global_id(0)] *= 2; }";
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, 0);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
  cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, 0, 0);
  cl_program program = clCreateProgramWithSource(context, 1, &source, 0, 0);
  clBuildProgram(program, 0, 0, "", 0, 0);
  cl_kernel kernel = clCreateKernel(program, "twice", 0);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, 0);
  clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  size_t global = 1024, local = 64;
  clEnqueueNDRangeKernel(queue, kernel, 1, 0, &global, &local, 0, 0, 0);
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data, 0, 0, 0);
  return data[3] != 6;
}
"""


def build(folder, name, source, *flags):
    (folder / f"{name}.c").write_text(source)
    run(PERFCAST, "cc", "--for", "cache", "gcc", "-O1", f"{name}.c", "-o", name, *flags, cwd=folder)
    return folder / name
