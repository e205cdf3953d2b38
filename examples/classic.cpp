// The usual first kernels, most in a naive and a better form.

#include <queue>

#include "examples/host.h"

namespace examples {
namespace {

void transpose(Host& host, int n) {
  const Floats a = host.random(n * n);
  const size_t side = n;
  for (const char* kernel : {"transpose_naive", "transpose_tiled"}) {
    const Buffer in = host.upload(a);
    const Buffer out = host.upload(Floats(a.size()));
    host.launch(kernel, {side, side}, {32, 8}, in, out, n);
    host.expect(out, transposed(a, n));
  }
}

void matmul(Host& host, int n) {
  const Floats a = host.random(n * n);
  const Floats b = host.random(n * n);
  const Floats expected = product(a, b, n);
  const size_t side = n;
  for (const char* kernel : {"matmul_naive", "matmul_tiled"}) {
    const Buffer c = host.upload(Floats(a.size()));
    host.launch(kernel, {side, side}, {16, 16}, host.upload(a), host.upload(b), c, n);
    host.expect(c, expected);
  }
}

void matvec(Host& host, int n) {
  const Floats a = host.random(n * n);
  const Floats x = host.random(n);
  const size_t rows = n;
  for (const auto& [kernel, items] :
       {std::pair{"matvec_item_per_row", rows}, {"matvec_group_per_row", rows * 64}}) {
    const Buffer y = host.upload(Floats(rows));
    host.launch(kernel, {items}, {64}, host.upload(a), host.upload(x), y, n);
    host.expect(y, product(a, x, n));
  }
}

void stencil(Host& host, int n) {
  const Floats in = host.random(n * n * n);
  const Buffer out = host.upload(in);
  const size_t inner = n - 2;
  host.launch("stencil", {inner, inner, inner}, {64, 2, 2}, host.upload(in), out, n);
  Floats expected = in;
  for (int z = 1; z < n - 1; ++z) {
    for (int y = 1; y < n - 1; ++y) {
      for (int i = (z * n + y) * n + 1; i % n < n - 1; ++i) {
        expected[i] = 0.4F * in[i];
        for (const int step : {1, n, n * n}) expected[i] += 0.1F * (in[i - step] + in[i + step]);
      }
    }
  }
  host.expect(out, expected);
}

// A random graph in which node v has 1 + v % 8 edges.
void bfs(Host& host, int n) {
  std::vector<int> first{0};
  for (int node = 0; node < n; ++node) first.push_back(first.back() + 1 + node % 8);
  std::vector<int> edges;
  for (const float share : host.random(first.back()))
    edges.push_back(static_cast<int>(double{share} * n));
  Floats depth(n, -1);
  const int root = n - 1;
  depth[root] = 0;

  const Buffer first_buffer = host.upload(first);
  const Buffer edge_buffer = host.upload(edges);
  const Buffer depth_buffer = host.upload(depth);
  bool grew = true;
  for (int level = 0; grew; ++level) {
    const Buffer flag = host.upload(std::vector{0});
    host.launch("bfs_step", {static_cast<size_t>(n)}, {256}, first_buffer, edge_buffer,
                depth_buffer, flag, static_cast<float>(level), n);
    grew = host.download<int>(flag, 1)[0] != 0;
  }

  for (std::queue<int> pending({root}); !pending.empty(); pending.pop()) {
    for (int e = first[pending.front()]; e < first[pending.front() + 1]; ++e) {
      if (depth[edges[e]] >= 0) continue;
      depth[edges[e]] = depth[pending.front()] + 1;
      pending.push(edges[e]);
    }
  }
  host.expect(depth_buffer, depth);
}

}  // namespace

std::vector<Example> classic_examples() {
  return {{"transpose", "transpose", 1024, transpose},
          {"matmul", "matmul", 256, matmul},
          {"matvec", "matvec", 1024, matvec},
          {"stencil", "stencil", 128, stencil},
          {"bfs", "bfs", 65536, bfs}};
}

}  // namespace examples
