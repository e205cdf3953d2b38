// Step k of the QR decomposition of a, by modified Gram-Schmidt. r starts as zeros.

kernel void column_norm(global const float* a, global float* r, int k, int n) {
  if (get_global_id(0) > 0) return;
  float squares = 0;
  for (int i = 0; i < n; ++i) squares += a[i * n + k] * a[i * n + k];
  r[k * n + k] = sqrt(squares);
}

kernel void normalise_column(global const float* a, global const float* r, global float* q, int k,
                             int n) {
  const int i = get_global_id(0);
  if (i < n) q[i * n + k] = a[i * n + k] / r[k * n + k];
}

kernel void remove_projection(global float* a, global float* r, global const float* q, int k,
                              int n) {
  const int j = get_global_id(0);
  if (j <= k || j >= n) return;
  global float* along = r + k * n + j;
  for (int i = 0; i < n; ++i) *along += q[i * n + k] * a[i * n + j];
  for (int i = 0; i < n; ++i) a[i * n + j] -= *along * q[i * n + k];
}
