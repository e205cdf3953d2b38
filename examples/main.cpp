// perfcast-example NAME [SIZE]: runs one example on the first OpenCL device, and checks its output
// against the same computation on the host.

#include <charconv>
#include <cstdio>
#include <exception>
#include <string_view>

#include "examples/host.h"

int main(int argc, char** argv) try {
  std::vector<examples::Example> all = examples::classic_examples();
  for (const examples::Example& example : examples::polybench_examples()) all.push_back(example);
  const std::string_view name = argc > 1 ? argv[1] : "";
  const std::string_view size = argc > 2 ? argv[2] : "";
  for (const examples::Example& example : all) {
    int n = example.size;
    // Eight times the default is as far as 32-bit indices go for the three-dimensional ones.
    if (name != example.name || argc > 3 ||
        std::from_chars(size.begin(), size.end(), n).ptr != size.end() || n < 4 ||
        n > 8 * example.size) {
      continue;
    }
    examples::Host host(example.file);
    example.run(host, n);
    std::printf("%s %d: the output is right\n", example.name, n);
    return 0;
  }
  std::FILE* out = name == "--help" ? stdout : stderr;
  std::fprintf(
      out, "usage: perfcast-example NAME [SIZE], with SIZE from 4 to eight times the default\n");
  for (const examples::Example& example : all)
    std::fprintf(out, "  %-12s %d\n", example.name, example.size);
  return out == stdout ? 0 : 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "perfcast-example: %s\n", error.what());
  return 1;
}
