// Sends the fake driver's echo ioctl to each device on the command line, and prints the result.
#include <fcntl.h>
#include <sys/ioctl.h>

#include <cstdint>
#include <cstdio>

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    uint64_t echo[2] = {};
    const unsigned long command = _IOWR(i == 1 ? 'K' : 'd', 0x7e, echo);
    const bool succeeded = ::ioctl(::open(argv[i], O_RDWR), command, echo) == 0;
    const bool unmodified = echo[0] == command && echo[1] == reinterpret_cast<uint64_t>(echo);
    std::printf("%s %s\n", argv[i], !succeeded ? "failed" : unmodified ? "unmodified" : "changed");
  }
}
