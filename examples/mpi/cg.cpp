// Conjugate gradients on a 3-D seven-point operator, in slabs.
// cg [CELLS]: each rank has a cube of that side. The iterations depend on what the ranks receive.
#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

namespace {

using Vector = std::vector<double>;

// A vector holds the rank's planes, between one from each neighbour.
class Slab {
 public:
  explicit Slab(int n) : plane_(n * n), cells_(plane_ * n) {
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    below_ = rank_ > 0 ? rank_ - 1 : MPI_PROC_NULL;
    above_ = rank_ + 1 < ranks ? rank_ + 1 : MPI_PROC_NULL;
    for (int at = plane_; at < end(); ++at) {
      starts_.push_back(static_cast<int>(columns_.size()));
      const int x = at % n;
      const int y = at / n % n;
      for (const int step : {-plane_, y > 0 ? -n : 0, x > 0 ? -1 : 0, x + 1 < n ? 1 : 0,
                             y + 1 < n ? n : 0, plane_}) {
        if (step != 0) columns_.push_back(at + step);
      }
    }
    starts_.push_back(static_cast<int>(columns_.size()));
  }

  int rank() const { return rank_; }
  int begin() const { return plane_; }
  int end() const { return plane_ + cells_; }
  Vector zeros() const { return Vector(end() + plane_); }

  void multiply(Vector& x, Vector& y) const {
    MPI_Sendrecv(&x[begin()], plane_, MPI_DOUBLE, below_, 0, &x[end()], plane_, MPI_DOUBLE, above_,
                 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&x[cells_], plane_, MPI_DOUBLE, above_, 1, x.data(), plane_, MPI_DOUBLE, below_, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int row = 0; row < cells_; ++row) {
      double sum = 6.5 * x[plane_ + row];
      for (int entry = starts_[row]; entry < starts_[row + 1]; ++entry) sum -= x[columns_[entry]];
      y[plane_ + row] = sum;
    }
  }

  double dot(const Vector& a, const Vector& b) const {
    double own = 0;
    for (int at = begin(); at < end(); ++at) own += a[at] * b[at];
    double all = 0;
    MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return all;
  }

 private:
  int plane_;
  int cells_;
  int rank_ = 0;
  int below_ = 0;
  int above_ = 0;
  std::vector<int> starts_;
  std::vector<int> columns_;
};

void solve(const Slab& slab) {
  Vector x = slab.zeros();
  Vector residual = x;
  Vector product = x;
  for (int at = slab.begin(); at < slab.end(); ++at) residual[at] = 1 + (at + slab.rank()) % 7;
  Vector direction = residual;
  double norm = slab.dot(residual, residual);
  const double enough = 1e-10 * norm;
  int iterations = 0;
  while (norm > enough) {
    slab.multiply(direction, product);
    const double step = norm / slab.dot(direction, product);
    for (int at = slab.begin(); at < slab.end(); ++at) {
      x[at] += step * direction[at];
      residual[at] -= step * product[at];
    }
    const double before = norm;
    norm = slab.dot(residual, residual);
    for (int at = slab.begin(); at < slab.end(); ++at)
      direction[at] = residual[at] + norm / before * direction[at];
    ++iterations;
  }
  const double size = std::sqrt(slab.dot(x, x));
  if (slab.rank() == 0) std::printf("%d iterations, |x| = %.6e\n", iterations, size);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  solve(Slab(argc > 1 ? std::stoi(argv[1]) : 16));
  MPI_Finalize();
}
