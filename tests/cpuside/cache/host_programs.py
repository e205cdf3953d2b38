# flake8: noqa: E501
"""Programs for the rewriter. A line's comment gives its loads (L) and stores (S) in the whole run,
counted from the source, or says that it is listed as untraced (U). Other lines have neither."""

HEADER = r"""#pragma once
#define AT(m, i, j) ((m)[(i) * 4 + (j)])
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define SWAP(a, b) do { int t_ = (a); (a) = (b); (b) = t_; } while (0)
#define AXPY(y, x, i) \
  (y)[i] += 2 * (x)[i]
#define SHOW(e) printf("%s = %d at %d\n", #e, e, __LINE__)
static inline int twice(const int *p) {
  return 2 * *p;  // L1
}
"""

C = r"""#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include "util.h"
#include "util.h"
struct point { int x, y; };
struct flags { int pad; unsigned low : 3, high : 9; union { int i; float f; }; };
struct __attribute__((packed)) wire { char tag; long value; short list[2]; };
struct node { struct node *next; struct flags *flags; int items[2]; };
struct big { char bytes[8192]; } big[2];
int table[16] = {1, 2, 3, 4, 5, 6, 7, 8}, *const third = &table[2];
struct point origin;
static int calls;
static int *next(void) { return table + ++calls; }
static int trace(int n, int m[n][n]) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += m[i][i];  // L3
  return sum;
}
static int first(int *p) { return*p; }  // L1
int main(int argc, char **argv) {
  int *a = table, i = 0, *b = calloc(16, sizeof *b);
  b[0] = a[1] + 2[a];  // L2 S1
  b[i++] += a[a[0]];  // L3 S1
  (*next())++;  // L1 S1
  b[1] = b[2] = *a++;  // L1 S2
  a = &table[0] + sizeof a[i++] - sizeof(*next()) + offsetof(struct point, x);
  __typeof__(a[i++]) same = _Generic(a[0], int: a[1], default: a[2]);  // L1
  struct point points[2] = {{1, 2}, {3, 4}}, plain = {5, 6}, *p = points;
  plain.x = p->y + points[1].x;  // L2
  points[0] = points[1];  // L1 S1
  origin.y = plain.y;  // S1
  struct flags f[1] = {{0}};
  struct node n = {&n, f, {0}}, *list = &n;
  f[0].low = 5;  // S1
  list->next->flags->high += 300;  // L3 S1
  f->f = 1.5f;  // S1
  int bits = f->i;  // L1
  n.items[i] = list->items[0];  // L1 S1
  struct wire w[2] = {{0}};
  w[1].value = 77;  // S1
  w[1].list[i] = 3;  // U
  volatile int *v = b + 4;
  *v;  // L1
  *v = 1, ++*v;  // L1 S2
  int m[a[2]][3];  // L1
  memset(m, 0, sizeof m);  // S2
  m[1][1] = (int)sizeof m[0];  // S1
  same += trace(3, m) + twice(a + 3) + first(a);
  memcpy(b + 8, a, 32);  // L1 S1
  memmove(b + 9, b + 8, a[3]);  // L2 S1
  big[0] = big[1];  // L256 S256
  AT(b, 3, 0) = MAX(a[7], a[1]);  // L3 S1
  SWAP(a[4], a[5]);  // L2 S2
  AXPY(b, a,  // L2 S1
       3);
  SHOW(a[4]);  // L1
  assert(a[4] == 6);  // L1
  same += isnan(sqrt(a[0])) + (errno = 0);  // L1
  same += i > 9 && a[100000000];
  same += ((int[]){1, 2, 3})[i];
  same += *(int *)&(struct point){8, 9};  // U
  _Atomic int *counter = (_Atomic int *)(b + 15);
  atomic_fetch_add(counter, 2);  // L1 S1
  *counter += 1;  // L1 S1
  struct item { SLIST_ENTRY(item) link; } items[2] = {{{items + 1}}, {{NULL}}}, *item;
  SLIST_HEAD(, item) head = {items};
  SLIST_FOREACH(item, &head, link) same++;  // L3
  qsort(b, 0, sizeof *b, NULL);  // U
  for (int k = 0; k < 16; k++) printf("%d %d ", table[k], b[k]);  // L32
  printf("%d %d %d %d %d %u %u %ld %d\n", i, calls, same, bits, plain.x, f->low, f->high, w[1].value, *third);  // L4
  printf("%s:%d %s %d\n", __FILE__, __LINE__, __func__, argc + !argv);
  return 0;
}
"""

CXX = r"""#include <algorithm>
#include <array>
#include <atomic>
#include <complex>
#include <cstdio>
#include <cstring>
#include <memory>
#include <span>
#include <utility>
#include <vector>
#include <emmintrin.h>
#include "util.h"
constexpr int primes[] = {2, 3, 5, 7};
constexpr int sum_of(const int* p, int n) {
  return n == 0 ? 0 : p[0] + sum_of(p + 1, n - 1);  // L2
}
static_assert(sum_of(primes, 3) == 10 && primes[1] == 3);
template <class T, int N>
struct Grid {
  T cells[N];
  unsigned dirty : 1;
  T& operator()(int i) { return cells[i]; }
  T total() const {
    T sum{};
    for (int i = 0; i < N; ++i) sum += cells[i];  // L5
    return sum;
  }
};
struct Base { int id = 4; };
struct Body : Base {
  double mass;
  unsigned kind : 2;
  explicit Body(const double* m) : mass(m[0]), kind(1) {}  // L1 U
  void grow() { mass *= 2; ++kind; }  // L2 S2
  decltype(auto) copy() { return this->mass; }  // U
};
template <class C>
auto head(C& c) { auto x = c[0]; return x; }  // U
template <class... T>
int add(T*... p) { return (... + *p); }  // L3
int main(int argc, char**) {
  std::vector<double> v(4, 1.5);  // U
  std::array<int, 4> a{1, 2, 3, 4};
  std::span<int> s(a);
  int fixed[primes[2]] = {};
  char narrow{primes[3]};
  v[1] = v.at(0) + a[2] * s[3];  // L3 S1
  v.back() += s.front();  // L2 S1
  for (double x : v) fixed[0] += int(x);  // L8 S4
  for (int& x : a) x *= 2;  // L4 S4
  for (int x : s.first(2)) narrow += x;  // L2
  for (auto it = v.begin(); it != v.end(); ++it) *it += 1;  // L4 S4
  double& alias = v[2];
  alias = std::max(v[0], v[1]);  // L2 S1
  std::swap(a[0], a[1]);  // L2 S2
  (argc > 5 ? a[0] : a[3]) = 9;  // S1
  Grid<int, 2> small{{1, 2}};
  Grid<double, 3> large{{1, 2, 3}};
  small(1) = int(large(2));  // L1 S1
  auto scale = [&, k = a[0]](int i) { v[i] *= k; };  // L2 S1
  auto pick = [](auto& c, int i) { return double(c[i]); };  // L2
  scale(1);
  double picked = pick(v, 1) + pick(a, 1) + small.total() + large.total();
  auto body = std::make_unique<Body>(v.data());  // U
  body->grow();
  picked += body->id + body->copy();  // L1
  static_assert(std::is_same_v<decltype(body->copy()), double>);
  std::vector<bool> marks(3);  // U
  picked += head(v) + head(marks) + add(&a[0], &a[1], &v[0]) + sum_of(primes, argc + 1);
  struct Pair { int first, second; } pairs[2] = {{1, 2}, {3, 4}};
  Pair copy = pairs[1];  // L1
  pairs[0] = copy;  // S1
  auto& [left, right] = pairs[0];
  left = right;  // L1 S1
  std::complex<double> z[2] = {{1, 2}, {3, 4}};
  z[0] += z[0] * z[1];  // L3 S1
  auto* counters = new std::atomic<int>[2]();  // U
  counters[1].fetch_add(3);  // L1 S1
  _mm_storeu_pd(&v[2], _mm_loadu_pd(v.data()));  // L1 S1
  std::memcpy(fixed + 1, a.data(), 16);  // L1 S1
  std::sort(a.begin(), a.end());  // U
  picked += noexcept(a[0]) + twice(fixed) + AT(fixed, 0, 1);  // L1
  std::printf("%g %d %g %d %g %d\n", picked, narrow, v[3], pairs[0].first, z[0].real(), counters[1].load());  // L4
  struct Handle { int* __restrict p; operator int&() const { return *p; } };  // L1
  std::printf("%d\n", 1 + Handle{fixed});  // U
  std::vector<std::pair<int, int>> links(2);  // U
  links[0] = links[1];  // L1 S1
  std::array<double, 100> from, to;
  from.fill(1);  // U
  to = from;  // L1 S1
  picked = std::exchange(v[0], 2.0);  // U
  for (auto mark : marks) picked += mark;  // U
  std::printf("%g\n", picked);
  delete[] counters;
}
"""

OPENMP = r"""#include <stdio.h>
#define EACH _Pragma("omp parallel for")
struct grid { int n; int *cells; };
int cells[64], bins[4], owner[64];
int main(void) {
  struct grid whole = {64, cells}, *g = &whole;
  long sum = 0;
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < g->n; i++)  // L1
    g->cells[i] = i;  // L64 S64
  if (sum == 0)
#pragma omp parallel num_threads(2) default(none) shared(cells, bins, owner) reduction(+ : sum)
  {
#pragma omp for collapse(2)
    for (int i = 0; i < 8; i++)
      for (int j = 0; j < 8; j++) owner[i * 8 + j] = j % 4;  // S64
#pragma omp for nowait
    for (int i = 0; i < 64; i++) {
#pragma omp atomic
      bins[owner[i]] += cells[i];  // L192 S64
    }
#pragma omp barrier
#pragma omp single
    sum += bins[1];  // L1
  }
  else sum = -1;
  EACH for (int i = 0; i < 64; i++) cells[i] += 1;  // L64 S64
  printf("%ld %d %d\n", sum, cells[63], __LINE__);  // L1
  return 0;
}
"""
