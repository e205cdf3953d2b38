// Runs during the build, to give runtime.cl its constants.

#include <cstdio>

#include "kernelpass/abi_constants.h"

int main() { return std::fputs(perfcast::kernelpass::abi_constants().c_str(), stdout) < 0 ? 1 : 0; }
