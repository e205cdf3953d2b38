// Covariance and correlation of the columns of an n by n matrix. The outputs start as zeros.

kernel void column_mean(global const float* data, global float* mean, int n) {
  const int j = get_global_id(0);
  if (j >= n) return;
  for (int i = 0; i < n; ++i) mean[j] += data[i * n + j];
  mean[j] /= n;
}

// The length of the centred column.
kernel void column_spread(global const float* data, global const float* mean, global float* scale,
                          int n) {
  const int j = get_global_id(0);
  if (j >= n) return;
  scale[j] = 0;
  for (int i = 0; i < n; ++i) {
    const float distance = data[i * n + j] - mean[j];
    scale[j] += distance * distance;
  }
  scale[j] = sqrt(scale[j]);
}

kernel void standardise(global float* data, global const float* mean, global const float* scale,
                        int n) {
  const int j = get_global_id(0), i = get_global_id(1);
  if (i < n && j < n) data[i * n + j] = (data[i * n + j] - mean[j]) / scale[j];
}

// A work-item takes its own column with each later one, so trip counts differ by lane.
kernel void column_products(global const float* data, global float* result, int n) {
  const int own = get_global_id(0);
  for (int other = own; other < n; ++other) {
    global float* sum = result + own * n + other;
    for (int i = 0; i < n; ++i) *sum += data[i * n + own] * data[i * n + other];
    result[other * n + own] = *sum;
  }
}
