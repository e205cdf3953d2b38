// no_namespaces [--nor-landlock] PROGRAM [ARGS]: runs it as Docker would, where unshare fails.
#include <errno.h>
#include <seccomp.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 0);
  if (argc > 1 && strcmp(argv[1], "--nor-landlock") == 0) {
    seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(landlock_create_ruleset), 0);
    ++argv;
  }
  if (argc > 1 && seccomp_load(filter) == 0) execvp(argv[1], argv + 1);
  return 127;
}
