// The fifteen computations of PolyBench/GPU (Grauer-Gray et al., 2012), on square inputs, with the
// work-group shapes that the suite uses: 32x8, or 256 along one axis.

#include <cmath>

#include "examples/host.h"

namespace examples {
namespace {

constexpr float alpha = 1.5F;
constexpr float beta = 0.75F;

template <class... Args>
void per_element(Host& host, const char* kernel, int n, const Args&... arguments) {
  host.launch(kernel, {static_cast<size_t>(n), static_cast<size_t>(n)}, {32, 8}, arguments..., n);
}

template <class... Args>
void per_row(Host& host, const char* kernel, int n, const Args&... arguments) {
  host.launch(kernel, {static_cast<size_t>(n)}, {256}, arguments..., n);
}

// A matrix or vector on both sides.
struct Data {
  Data(Host& host, Floats start) : values(std::move(start)), buffer(host.upload(values)) {}
  Data(Host& host, int count) : Data(host, host.random(count)) {}
  Floats values;
  Buffer buffer;
};

bool is_inner(int i, int n) { return i > 0 && i < n - 1; }

void convolution_2d(Host& host, int n) {
  const Data a(host, n * n);
  const Data b(host, Floats(n * n));
  per_element(host, "convolve_2d", n, a.buffer, b.buffer);
  host.expect(b.buffer, table(n, n, [&](int i, int j) {
                float sum = 0;
                for (int t = 0; t < 9 && is_inner(i, n) && is_inner(j, n); ++t)
                  sum += static_cast<float>(t + 1) * a.values[(i + t / 3 - 1) * n + j + t % 3 - 1];
                return sum;
              }));
}

void convolution_3d(Host& host, int n) {
  const Data a(host, n * n * n);
  const Data b(host, Floats(n * n * n));
  for (int plane = 1; plane < n - 1; ++plane)
    per_element(host, "convolve_3d", n, a.buffer, b.buffer, plane);
  host.expect(b.buffer, table(n * n, n, [&](int row, int k) {
                float sum = 0;
                for (int t = 0;
                     t < 27 && is_inner(row / n, n) && is_inner(row % n, n) && is_inner(k, n);
                     ++t) {
                  sum += static_cast<float>(t + 1) *
                         a.values[(row + (t / 9 - 1) * n + t / 3 % 3 - 1) * n + k + t % 3 - 1];
                }
                return sum;
              }));
}

Data multiply(Host& host, const Data& a, const Data& b, int n) {
  Data c(host, Floats(n * n));
  per_element(host, "gemm", n, a.buffer, b.buffer, c.buffer, 1.0F, 0.0F);
  c.values = product(a.values, b.values, n);
  return c;
}

// alpha * left * right + beta * c
void gemm_with(Host& host, const Data& left, int n) {
  const Data right(host, n * n);
  const Data c(host, n * n);
  per_element(host, "gemm", n, left.buffer, right.buffer, c.buffer, alpha, beta);
  host.expect(c.buffer, weighted_sum(alpha, product(left.values, right.values, n), beta, c.values));
}

Data random_product(Host& host, int n) {
  const Data a(host, n * n);
  return multiply(host, a, Data(host, n * n), n);
}

void gemm(Host& host, int n) { gemm_with(host, Data(host, n * n), n); }

void two_mm(Host& host, int n) { gemm_with(host, random_product(host, n), n); }

void three_mm(Host& host, int n) {
  const Data e = random_product(host, n);
  const Data g = multiply(host, e, random_product(host, n), n);
  host.expect(g.buffer, g.values);
}

// y += a * x, or with a transposed
void add_product(Host& host, const Data& a, bool transpose, const Data& x, Data& y, int n) {
  per_row(host, transpose ? "add_columns_times" : "add_rows_times", n, a.buffer, x.buffer,
          y.buffer);
  y.values = weighted_sum(1, product(transpose ? transposed(a.values, n) : a.values, x.values, n),
                          1, y.values);
}

void atax(Host& host, int n) {
  const Data a(host, n * n);
  Data ax(host, Floats(n));
  Data y(host, Floats(n));
  add_product(host, a, false, Data(host, n), ax, n);
  add_product(host, a, true, ax, y, n);
  host.expect(y.buffer, y.values);
}

// bicg starts its two products from zero, and mvt adds them to given vectors.
template <bool from_zero>
void both_products(Host& host, int n) {
  const Data a(host, n * n);
  for (const bool transpose : {false, true}) {
    Data y(host, from_zero ? Floats(n) : host.random(n));
    add_product(host, a, transpose, Data(host, n), y, n);
    host.expect(y.buffer, y.values);
  }
}

void gesummv(Host& host, int n) {
  const Data a(host, n * n);
  const Data b(host, n * n);
  const Data x(host, n);
  const Data partial(host, Floats(n));
  const Data y(host, Floats(n));
  per_row(host, "gesummv", n, a.buffer, b.buffer, x.buffer, partial.buffer, y.buffer, alpha, beta);
  host.expect(y.buffer, product(weighted_sum(alpha, a.values, beta, b.values), x.values, n));
}

void syrk(Host& host, int n) {
  const Data a(host, n * n);
  const Data c(host, n * n);
  per_element(host, "syrk", n, a.buffer, c.buffer, alpha, beta);
  host.expect(c.buffer,
              weighted_sum(alpha, product(a.values, transposed(a.values, n), n), beta, c.values));
}

void syr2k(Host& host, int n) {
  const Data a(host, n * n);
  const Data b(host, n * n);
  const Data c(host, n * n);
  per_element(host, "syr2k", n, a.buffer, b.buffer, c.buffer, alpha, beta);
  const Floats half = product(a.values, transposed(b.values, n), n);
  host.expect(c.buffer, weighted_sum(1, weighted_sum(alpha, half, alpha, transposed(half, n)), beta,
                                     c.values));
}

// Of the columns: their correlation, or else their covariance.
template <bool correlate>
void column_statistics(Host& host, int n) {
  const Data data(host, n * n);
  const Data mean(host, Floats(n));
  const Data scale(host, Floats(n, std::sqrt(static_cast<float>(n - 1))));
  const Data result(host, Floats(n * n));
  per_row(host, "column_mean", n, data.buffer, mean.buffer);
  if (correlate) per_row(host, "column_spread", n, data.buffer, mean.buffer, scale.buffer);
  per_element(host, "standardise", n, data.buffer, mean.buffer, scale.buffer);
  per_row(host, "column_products", n, data.buffer, result.buffer);

  const Floats means =
      product(transposed(data.values, n), Floats(n, 1.0F / static_cast<float>(n)), n);
  const Floats centred =
      table(n, n, [&](int i, int j) { return data.values[i * n + j] - means[j]; });
  const Floats sums = product(transposed(centred, n), centred, n);
  host.expect(result.buffer, table(n, n, [&](int i, int j) {
                return sums[i * n + j] / (correlate ? std::sqrt(sums[i * n + i] * sums[j * n + j])
                                                    : static_cast<float>(n - 1));
              }));
}

void fdtd_2d(Host& host, int n) {
  constexpr int steps = 10;
  const Data source(host, steps);
  Data ex(host, n * n);
  Data ey(host, n * n);
  Data hz(host, n * n);
  for (int t = 0; t < steps; ++t) {
    per_element(host, "fdtd_ey", n, source.buffer, ey.buffer, hz.buffer, t);
    per_element(host, "fdtd_ex", n, ex.buffer, hz.buffer);
    per_element(host, "fdtd_hz", n, ex.buffer, ey.buffer, hz.buffer);
    for (int i = 0; i < n * n; ++i) {
      ey.values[i] =
          i < n ? source.values[t] : ey.values[i] - 0.5F * (hz.values[i] - hz.values[i - n]);
      if (i % n > 0) ex.values[i] -= 0.5F * (hz.values[i] - hz.values[i - 1]);
    }
    for (int i = 0; i < n * (n - 1); ++i) {
      if (i % n < n - 1)
        hz.values[i] -= 0.7F * (ex.values[i + 1] - ex.values[i] + ey.values[i + n] - ey.values[i]);
    }
  }
  host.expect(hz.buffer, hz.values);
}

// Checked by what defines it: Q is orthogonal, and R is Q's transpose times A.
void gram_schmidt(Host& host, int n) {
  const Floats noise = host.random(n * n);
  const Data a(host, table(n, n, [&](int i, int j) {
                 return noise[i * n + j] + static_cast<float>(i == j ? n : 0);
               }));
  const Data q(host, Floats(n * n));
  const Data r(host, Floats(n * n));
  for (int k = 0; k < n; ++k) {
    host.launch("column_norm", {1}, {256}, a.buffer, r.buffer, k, n);
    per_row(host, "normalise_column", n, a.buffer, r.buffer, q.buffer, k);
    per_row(host, "remove_projection", n, a.buffer, r.buffer, q.buffer, k);
  }
  const Floats q_values = host.download<float>(q.buffer, n * n);
  host.expect(r.buffer, product(transposed(q_values, n), a.values, n));
  host.expect(host.upload(product(transposed(q_values, n), q_values, n)),
              table(n, n, [](int i, int j) { return i == j ? 1 : 0; }));
}

}  // namespace

std::vector<Example> polybench_examples() {
  return {{"2dconv", "convolution", 1024, convolution_2d},
          {"3dconv", "convolution", 128, convolution_3d},
          {"2mm", "blas", 256, two_mm},
          {"3mm", "blas", 256, three_mm},
          {"atax", "blas", 1024, atax},
          {"bicg", "blas", 1024, both_products<true>},
          {"correlation", "statistics", 256, column_statistics<true>},
          {"covariance", "statistics", 256, column_statistics<false>},
          {"fdtd-2d", "fdtd", 512, fdtd_2d},
          {"gemm", "blas", 256, gemm},
          {"gesummv", "blas", 1024, gesummv},
          {"gramschmidt", "gramschmidt", 256, gram_schmidt},
          {"mvt", "blas", 1024, both_products<false>},
          {"syrk", "blas", 256, syrk},
          {"syr2k", "blas", 256, syr2k}};
}

}  // namespace examples
