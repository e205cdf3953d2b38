// These accumulate in global memory and have no `restrict`, as naive ports of C loops do, so the
// compiler must store in every iteration.

kernel void gemm(global const float* a, global const float* b, global float* c, float alpha,
                 float beta, int n) {
  const int j = get_global_id(0), i = get_global_id(1);
  if (i >= n || j >= n) return;
  global float* sum = c + i * n + j;
  *sum *= beta;
  for (int k = 0; k < n; ++k) *sum += alpha * a[i * n + k] * b[k * n + j];
}

kernel void syrk(global const float* a, global float* c, float alpha, float beta, int n) {
  const int j = get_global_id(0), i = get_global_id(1);
  if (i >= n || j >= n) return;
  global float* sum = c + i * n + j;
  *sum *= beta;
  for (int k = 0; k < n; ++k) *sum += alpha * a[i * n + k] * a[j * n + k];
}

kernel void syr2k(global const float* a, global const float* b, global float* c, float alpha,
                  float beta, int n) {
  const int j = get_global_id(0), i = get_global_id(1);
  if (i >= n || j >= n) return;
  global float* sum = c + i * n + j;
  *sum *= beta;
  for (int k = 0; k < n; ++k)
    *sum += alpha * (a[i * n + k] * b[j * n + k] + b[i * n + k] * a[j * n + k]);
}

kernel void add_rows_times(global const float* a, global const float* x, global float* y, int n) {
  const int i = get_global_id(0);
  if (i >= n) return;
  for (int k = 0; k < n; ++k) y[i] += a[i * n + k] * x[k];
}

kernel void add_columns_times(global const float* a, global const float* x, global float* y,
                              int n) {
  const int j = get_global_id(0);
  if (j >= n) return;
  for (int k = 0; k < n; ++k) y[j] += a[k * n + j] * x[k];
}

kernel void gesummv(global const float* a, global const float* b, global const float* x,
                    global float* partial, global float* y, float alpha, float beta, int n) {
  const int i = get_global_id(0);
  if (i >= n) return;
  for (int k = 0; k < n; ++k) {
    partial[i] += a[i * n + k] * x[k];
    y[i] += b[i * n + k] * x[k];
  }
  y[i] = alpha * partial[i] + beta * y[i];
}
