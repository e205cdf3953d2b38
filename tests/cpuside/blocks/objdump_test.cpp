// Every function of the C library, beside llvm-objdump's listing of it.

#include <gtest/gtest.h>

#include <sstream>

#include "base/process.h"
#include "cpuside/blocks/profile/splitter.h"

namespace perfcast::blocks {
namespace {

struct Listed {
  bool is_control_flow = false;
  uint64_t target = 0;  // of a direct jump
};

std::map<uint64_t, Listed> listing_of(const std::string& path) {
  std::map<uint64_t, Listed> listing;
  std::istringstream lines(
      base::run_and_capture({{"llvm-objdump-19", "-dz", "--debug-file-directory=/dev/null",
                              "--no-show-raw-insn", path}})
          .out);
  uint64_t prefix = 0;  // it lists a `lock` apart from its instruction
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(' ') || line.find(':') == std::string::npos) continue;
    const uint64_t address = std::stoull(line, nullptr, 16);
    std::istringstream words(line.substr(line.find(':') + 1));
    std::string mnemonic;
    std::string operand;
    words >> mnemonic >> operand;
    if (mnemonic == "lock" && operand.empty()) {
      prefix = address;
      continue;
    }
    if (mnemonic == "notrack" || mnemonic == "rep") mnemonic = operand;
    const bool jumps =
        mnemonic.starts_with('j') || mnemonic.starts_with("loop") || mnemonic == "xbegin";
    const bool stops = mnemonic.starts_with("call") || mnemonic.starts_with("ret") ||
                       mnemonic == "syscall" || mnemonic == "hlt" || mnemonic == "ud2" ||
                       mnemonic == "int3";
    listing[prefix != 0 ? std::exchange(prefix, 0) : address] = {
        jumps || stops, jumps && operand.starts_with("0x") ? std::stoull(operand, nullptr, 16) : 0};
  }
  return listing;
}

class Library : public testing::TestWithParam<const char*> {};

TEST_P(Library, BlocksAgreeWithObjdump) {
  const std::string path = std::string("/lib/x86_64-linux-gnu/") + GetParam();
  const std::map<uint64_t, Listed> listing = listing_of(path);
  const Binary binary(path);
  const LlvmTarget llvm(binary.isa(), "");
  BlockSplitter splitter(binary, llvm);
  size_t instructions = 0;
  size_t blocks = 0;
  for (const Function& function : binary.functions()) {
    SCOPED_TRACE(function.name());
    auto listed = listing.lower_bound(function.address);
    std::set<uint64_t> leaders;
    for (const std::span<const InstructionExtent> block : splitter.blocks(function)) {
      ++blocks;
      leaders.insert(block[0].address);
      for (const InstructionExtent& extent : block) {
        ++instructions;
        ASSERT_EQ(extent.address, listed->first);
        ASSERT_EQ(extent.is_control_flow, listed++->second.is_control_flow)
            << std::hex << extent.address;
        ASSERT_TRUE(!extent.is_control_flow || &extent == &block.back());
      }
    }
    ASSERT_EQ(listed, listing.lower_bound(function.end));
    for (auto from = listing.lower_bound(function.address); from != listed; ++from) {
      const uint64_t target = from->second.target;
      ASSERT_TRUE(!function.contains(target) || !listing.contains(target) ||
                  leaders.contains(target))
          << std::hex << target;
    }
  }
  std::printf("%zu functions, %zu blocks, %zu of the %zu listed instructions\n",
              binary.functions().size(), blocks, instructions, listing.size());
  EXPECT_GT(instructions, listing.size() * 9 / 10);  // the rest pad the gaps between functions
}

INSTANTIATE_TEST_SUITE_P(Glibc, Library, testing::Values("libc.so.6", "libm.so.6", "libmvec.so.1"));

}  // namespace
}  // namespace perfcast::blocks
