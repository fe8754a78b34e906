// Scenarios that need a process of their own, for process_test.cpp: they run with the library
// preloaded, depend on the environment, or make allocations fail.
#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <cstring>
#include <fstream>
#include <new>

#include "sim/support/settings.h"
#include "tests/sim/harness.h"

// glibc's own allocator, which AddressSanitizer does not replace under these names.
extern "C" void* __libc_malloc(size_t bytes);
extern "C" void __libc_free(void* block);

namespace {

// While this is not negative, it counts down with each allocation outside the main thread. From 0
// on, all of those fail.
std::atomic<int> remaining_allocations = -1;
thread_local bool is_main_thread = false;
thread_local size_t allocation_count = 0;

}  // namespace

void* operator new(size_t bytes) {
  ++allocation_count;
  if (!is_main_thread && remaining_allocations == 0) throw std::bad_alloc();
  if (int count = remaining_allocations; !is_main_thread && count > 0)
    remaining_allocations.compare_exchange_strong(count, count - 1);
  return std::malloc(bytes);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t) noexcept { std::free(block); }

namespace kfdsim::test {
namespace {

constexpr size_t kPageBytes = 4096, kPageWords = 1024;
constexpr uint32_t kEndProgram = 0xbf810000;

// Makes userfaultfd() fail in this process, as the default profile of a container runtime does.
void deny_userfaultfd() {
  sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
                          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog program{std::size(filter), filter};
  CALL(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  CALL(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

uint32_t* map_anonymous_pages(void* address, size_t page_count, int flags) {
  void* pages = ::mmap(address, page_count * kPageBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  CHECK(pages != MAP_FAILED);
  return static_cast<uint32_t*>(pages);
}

// Linux allocates from the highest gap, so other threads do not reuse these pages' addresses.
uint32_t* map_pages_below_gap(size_t page_count) {
  constexpr size_t kGapPageCount = 8192;
  uint32_t* pages = map_anonymous_pages(nullptr, page_count + kGapPageCount, 0);
  CALL(::munmap(pages + page_count * kPageWords, kGapPageCount * kPageBytes));
  return pages;
}

// Grants the GPU access to two pages by `mechanism`, removes the second by `operation`, and maps a
// new page at its address.
void check_unmapping(std::string_view mechanism, std::string_view operation) {
  Client client;
  TestQueue queue(client, kfd::QueueType::pm4);
  void* block = operation == "free" ? __libc_malloc(64 * kMiB) : map_pages_below_gap(4);
  auto* first_page = reinterpret_cast<uint32_t*>(sim::align_up(get_address(block) + 1));
  uint32_t* second_page = first_page + kPageWords;
  if (mechanism == "svm") {
    std::vector<kfd::SvmAttribute> access{{kfd::SvmAttribute::access, kGpuA}};
    CALL(client.call_svm(kfd::Svm::set, first_page, 2 * kPageBytes, access));
  } else {
    kfd::AllocMemory args{
        get_address(first_page), 2 * kPageBytes, 0,
        get_address(first_page), kGpuA,          kfd::kUserPointer | kfd::kWritable};
    CALL(client.call_ioctl(KfdIoctl::alloc_memory_of_gpu, args));
    CALL(client.map_to_gpu(args.handle, kGpuA));
  }
  // Neither discarding pages nor a failed call ends the access.
  CALL(::madvise(second_page, kPageBytes, MADV_DONTNEED));
  CHECK(::munmap(second_page + 1, kPageBytes) == -1);
  CHECK(client.try_gpu_write(queue, second_page, 1) && *second_page == 1);

  void* destination = map_anonymous_pages(nullptr, 8, 0);
  constexpr int kMoveFlags = MREMAP_MAYMOVE | MREMAP_FIXED;
  if (operation == "munmap") CALL(::munmap(second_page, kPageBytes));
  if (operation == "syscall") CALL(::syscall(SYS_munmap, second_page, kPageBytes));
  if (operation == "free") __libc_free(block);
  if (operation == "shrink")
    CHECK(::mremap(first_page, 2 * kPageBytes, kPageBytes, 0) == first_page);
  if (operation == "move")
    CHECK(::mremap(second_page, kPageBytes, kPageBytes, kMoveFlags, destination) == destination);
  if (operation == "grow")
    CHECK(::mremap(block, 4 * kPageBytes, 8 * kPageBytes, kMoveFlags, destination) == destination);
  map_anonymous_pages(second_page, 1, operation == "map_fixed" ? MAP_FIXED : MAP_FIXED_NOREPLACE);

  if (mechanism != "svm" && operation == "map_fixed") {
    CHECK(client.try_gpu_write(queue, second_page, 2) && *second_page == 2);
    return;
  }
  if (mechanism == "svm" && operation != "free" && operation != "grow")
    CHECK(client.try_gpu_write(queue, first_page, 2) && *first_page == 2);
  CHECK(!client.try_gpu_write(queue, second_page, 3) && *second_page == 0);
}

// Threads reuse each other's addresses, so a late event would remove a new range's attributes.
void check_concurrent_unmapping() {
  Client client;
  const auto map_and_unmap = [&] {
    for (int i = 0; i < 300; ++i) {
      uint32_t* page = map_anonymous_pages(nullptr, 1, 0);
      std::vector<kfd::SvmAttribute> attributes{{kfd::SvmAttribute::granularity}};
      CALL(client.call_svm(kfd::Svm::get, page, kPageBytes, attributes));
      CHECK(attributes[0].value == 9);
      attributes[0].value = 3;
      CALL(client.call_svm(kfd::Svm::set, page, kPageBytes, attributes));
      CALL(client.call_svm(kfd::Svm::get, page, kPageBytes, attributes));
      CHECK(attributes[0].value == 3);
      CALL(::munmap(page, kPageBytes));
    }
  };
  const std::jthread threads[] = {std::jthread(map_and_unmap), std::jthread(map_and_unmap),
                                  std::jthread(map_and_unmap)};
}

// The child has the size and metadata of the dma-buf, and no GPU state of its parent.
void check_dmabuf_in_child() {
  Client client;
  kfd::ExportDmabuf exported{client.allocate_buffer(2 * kPageBytes).handle};
  CALL(client.call_ioctl(KfdIoctl::export_dmabuf, exported));
  const int dmabuf = static_cast<int>(exported.dmabuf_fd);
  const auto access_metadata = [&](Client& importer, drm::GemMetadata::Operation operation) {
    drm::PrimeHandle imported{.fd = dmabuf};
    CALL(importer.call_ioctl(DrmIoctl::prime_fd_to_handle, imported));
    const uint32_t value = operation == drm::GemMetadata::set ? 77 : 0;
    drm::GemMetadata args{imported.handle, operation, {.data_bytes = 4, .data = {value}}};
    CALL(importer.call_ioctl(DrmIoctl::amdgpu_gem_metadata, args));
    return args.metadata.data[0];
  };
  if (::fork() == 0) {
    CHECK(client.call_ioctl(KfdIoctl::get_version, kfd::GetVersion{}) == EBADF);
    struct stat status{};
    CHECK(::fstat(dmabuf, &status) == 0 && status.st_size == 2 * kPageBytes);
    CHECK(::lseek(dmabuf, 0, SEEK_END) == 2 * kPageBytes);
    Client child_client;
    access_metadata(child_client, drm::GemMetadata::set);
    ::_exit(0);
  }
  int status = 1;
  CHECK(::wait(&status) > 0 && status == 0);
  CHECK(access_metadata(client, drm::GemMetadata::get) == 77);
}

// process_test.cpp adds /sys/devices/gpu/vendor to the tree, and the link /sys/class/gpu.
void check_path_wrappers() {
  constexpr const char* kRenderNode = "/dev/dri/renderD128";
  struct stat status{};
  CHECK(::stat(kRenderNode, &status) == 0 && S_ISCHR(status.st_mode) &&
        status.st_rdev == makedev(226, 128));
  CHECK(::lstat("/sys/class/gpu", &status) == 0 && S_ISLNK(status.st_mode));
  struct statx extended_status{};
  CHECK(::statx(AT_FDCWD, kRenderNode, 0, STATX_TYPE, &extended_status) == 0 &&
        extended_status.stx_rdev_minor == 128);
  CHECK(::access("/dev/kfd", R_OK) == 0 && ::faccessat(AT_FDCWD, "/dev/dri/card9", F_OK, 0) == -1);
  CHECK(::getxattr("/sys/class/absent", "user.a", nullptr, 0) == -1 && errno == ENOENT);

  char text[PATH_MAX] = {};
  CHECK(::readlink("/sys/class/gpu", text, 4) == 4 && std::string_view(text) == "../d");
  CHECK(std::string_view(::realpath("/sys/class/gpu/../gpu/vendor", text)) ==
        "/sys/devices/gpu/vendor");
  const std::unique_ptr<char, decltype(&std::free)> allocated(::realpath("/sys/class/gpu", nullptr),
                                                              std::free);
  CHECK(std::string_view(allocated.get()) == "/sys/devices/gpu");
  CHECK(::chdir("/sys/class/gpu") == 0 &&
        std::string_view(::getcwd(text, sizeof text)) == "/sys/devices/gpu");
  CHECK(read_file_or_empty("vendor") == "0x1002\n");
  const UniqueFd file(::open("/sys/class/gpu/vendor", O_RDONLY));
  CHECK(::pread(file.get(), text, 2, 2) == 2 && std::string_view(text, 2) == "10");

  // The wrappers keep paths in fixed buffers.
  for (const size_t length : {PATH_MAX / 2, PATH_MAX - 16, PATH_MAX, 2 * PATH_MAX})
    CHECK(::stat(("/sys/class/gpu/" + std::string(length, 'x')).c_str(), &status) == -1);

  DIR* directory = ::opendir("/dev/dri");
  int device_count = 0;
  while (const dirent* entry = ::readdir(directory))
    device_count += entry->d_type == DT_CHR ? 1 : 0;
  CHECK(::closedir(directory) == 0 && device_count == 2);
  dirent** entries = nullptr;
  CHECK(::scandir(
            "/dev/dri", &entries,
            [](const dirent* entry) { return entry->d_type == DT_CHR ? 1 : 0; }, ::alphasort) == 2);
  for (dirent* entry : std::span(entries, 2)) std::free(entry);
  std::free(static_cast<void*>(entries));
  glob_t matches{};
  CHECK(::glob("/sys/class/*/vendor", 0, nullptr, &matches) == 0 && matches.gl_pathc == 1);
  ::globfree(&matches);
}

// Runs a dispatch, and returns false if it ended in a queue error.
bool run_dispatch(Client& client, uint32_t workgroup_count,
                  const std::function<void()>& before_submit) {
  uint32_t* code = client.allocate_buffer(kPageBytes).data;
  code[0] = kEndProgram;
  const uint32_t error_event = client.create_event(kfd::EventType::hw_exception);
  TestQueue queue(client, kfd::QueueType::pm4);
  CHECK(queue.run_packets(Pm4::build_nop(1)));
  const Dwords packets = Pm4::build_dispatch(code, workgroup_count, 1024);
  queue.write_packets(packets);
  before_submit();
  queue.ring_doorbell();
  bool has_failed = false;
  CHECK(wait_until(
      [&] { return queue.is_drained() || (has_failed = client.wait_for_event(error_event, 0)); }));
  return !has_failed;
}

// Lets more allocations succeed on each attempt, until the dispatch completes.
void check_allocation_failures(uint32_t workgroup_count) {
  const TestMachine machine;
  int failure_count = 0;
  for (int limit = 0;; limit += 1 + limit / 16, ++failure_count) {
    remaining_allocations = -1;
    Client client(machine);
    if (run_dispatch(client, workgroup_count, [&] { remaining_allocations = limit; })) break;
    remaining_allocations = -1;
    CHECK(TestQueue(client, kfd::QueueType::pm4).run_packets(Pm4::build_nop(1)));
  }
  CHECK(failure_count > 3);
}

void check_address_space_limit() {
  const TestMachine machine;
  Client client(machine);
  CHECK(!run_dispatch(client, 1, [] {
    rlim_t page_count = 0;
    std::ifstream("/proc/self/statm") >> page_count;
    const rlimit limit{page_count * kPageBytes, RLIM_INFINITY};
    CALL(::setrlimit(RLIMIT_AS, &limit));
  }));
}

// A loaded code object with one kernel.
struct KernelImage {
  Elf64_Ehdr header{
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_DYN,
      .e_machine = EM_AMDGPU,
      .e_phoff = offsetof(KernelImage, segment),
      .e_phentsize = sizeof(Elf64_Phdr),
      .e_phnum = 1};
  Elf64_Phdr segment{.p_type = PT_DYNAMIC,
                     .p_offset = offsetof(KernelImage, dynamic),
                     .p_vaddr = offsetof(KernelImage, dynamic),
                     .p_filesz = sizeof dynamic};
  Elf64_Dyn dynamic[4]{{DT_HASH, {offsetof(KernelImage, hash)}},
                       {DT_SYMTAB, {offsetof(KernelImage, symbol)}},
                       {DT_STRTAB, {offsetof(KernelImage, name)}}};
  uint32_t hash[2]{1, 1};
  Elf64_Sym symbol{.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                   .st_value = offsetof(KernelImage, code),
                   .st_size = sizeof code};
  char name[4096]{};
  // s_load_dword s2, s[0:1], 0
  alignas(256) uint32_t code[3]{0xc0020080, 0, kEndProgram};
};

// Runs a kernel whose name has 4000 characters: once to completion, and once to a memory fault.
void run_long_named_kernel() {
  const TestMachine machine;
  Client client(machine);
  auto* image = new (client.allocate_buffer(4 * kPageBytes).data) KernelImage;
  std::fill_n(image->name, 4000, 'k');
  TestQueue queue(client, kfd::QueueType::pm4);
  const auto build_dispatch = [&](uint64_t address) {
    return Pm4::build_set_sh(0x2e12, {0, 2 << 1}) +
           Pm4::build_set_sh(0x2e40, split_qword(address)) +
           Pm4::build_dispatch(image->code, 1, 64);
  };
  CHECK(queue.run_packets(build_dispatch(get_address(image))));
  queue.submit_packets(build_dispatch(0x1230));
  CHECK(client.wait_for_event(queue.fault_event_id));
}

void trace_long_line() {
  const std::string text(100'000, 't');
  const size_t count_before = allocation_count;
  sim::trace("{} {:#x}", text, 255);
  sim::trace_result("open", "/dev/kfd", ENOTRECOVERABLE);
  CHECK(allocation_count == count_before);
}

void print_settings() {
  const TestMachine machine;
  const Client first(machine), second(machine);
  std::printf("vectors=%d threads=%u\n", std::to_underlying(sim::get_vector_width()),
              sim::get_thread_count());
}

}  // namespace
}  // namespace kfdsim::test

int main(int argc, char** argv) {
  using namespace kfdsim::test;
  is_main_thread = true;
  std::map<std::string, std::function<void()>> scenarios = {
      {"deny_userfaultfd", deny_userfaultfd},
      {"concurrent_unmapping", check_concurrent_unmapping},
      {"dmabuf_in_child", check_dmabuf_in_child},
      {"path_wrappers", check_path_wrappers},
      {"queue_thread_allocation_failures", [] { check_allocation_failures(1); }},
      {"worker_allocation_failures", [] { check_allocation_failures(500); }},
      {"address_space_limit", check_address_space_limit},
      {"long_named_kernel", run_long_named_kernel},
      {"long_trace_line", trace_long_line},
      {"settings", print_settings}};
  for (const char* mechanism : {"svm", "user_pointer"}) {
    for (const char* operation :
         {"munmap", "syscall", "free", "shrink", "move", "grow", "map_fixed"})
      scenarios[std::format("{}_{}", mechanism, operation)] = [=] {
        check_unmapping(mechanism, operation);
      };
  }
  for (const char* name : std::span(argv + 1, argv + argc)) scenarios.at(name)();
}
