// Preloaded into Slurm's programs, because srun has no setting that keeps its ports on loopback.
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, const struct sockaddr* address, socklen_t length) {
  struct sockaddr_in four;
  struct sockaddr_in6 six;
  if (address->sa_family == AF_INET) {
    four = *(const struct sockaddr_in*)address;
    four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address = (const struct sockaddr*)&four;
  } else if (address->sa_family == AF_INET6) {
    six = *(const struct sockaddr_in6*)address;
    six.sin6_addr = in6addr_loopback;
    address = (const struct sockaddr*)&six;
  }
  return (int)syscall(SYS_bind, socket, address, length);
}
