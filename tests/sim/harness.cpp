#include "tests/sim/harness.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <format>

#include "schemas/machine.h"
#include "sim/support/descriptors.h"

namespace kfdsim::test {
namespace {

constexpr uint32_t kCus = 8;

void add_gpu(Machine& machine, const MachineOptions& options, uint32_t index) {
  Card& card = *machine.cards.emplace_back(std::make_unique<Card>());
  card.gfx_target_version = options.gfx_target_version;
  card.instruction_set = options.gfx_target_version;
  card.sram_ecc = options.sram_ecc;
  card.gc_version = pack_ip_version(options.gfx_major);
  card.lds_size_kb = 64;
  card.vgpr_size_kb = 256;
  card.sdma_version = pack_ip_version(options.gfx_major - 5);
  card.num_xcc = options.xcc_count;
  card.num_shader_engines = 1;
  card.fw_version = options.firmware_version;
  card.cu_masks = {(1U << kCus) - 1};
  card.local_mem_size = card.gtt_size = TestMachine::kVramBytes;
  card.cwsr_size = kCwsrBytes;
  card.ctl_stack_size = kCtlStackBytes;
  card.num_sdma_queues_per_engine = 2;
  card.num_gws = 64;
  card.num_sdma_engines = 2;
  card.sdma_fw_version = 8;
  card.mes_revision = 0x0100'2063;
  card.memory_ecc = index == 0;
  card.large_bar = card.svm = card.xnack_support = true;
  card.pcie_p2p = options.peers;
  if (index == 1 && options.second_unplugged) return;

  GpuNode& node = *machine.nodes.emplace_back(std::make_unique<GpuNode>());
  DrmDevice& device = *machine.drm_devices.emplace_back(std::make_unique<DrmDevice>());
  node.card = device.card = device.card_minor = device.node = index;
  node.gpu_id = kGpuA + index;
  node.render_minor = device.render_minor = 128 + index;
  node.num_xcc = options.xcc_count;
  node.cu_count = kCus * options.xcc_count;
  node.save_area_wave_count = kCus * (options.gfx_major >= 10 ? 32 : 40);
  node.memory_size = card.local_mem_size;
  node.num_sdma_engines = 2;
  node.visible = device.visible = true;
}

void create_device_file(const TempDir& directory, const std::string& path, DeviceNumber device) {
  const timespec times[] = {encode_device_marker(device), encode_device_marker(device)};
  CALL(::utimensat(AT_FDCWD, directory.write("tree" + path, "").c_str(), times, 0));
}

UniqueFd open_device_file(const std::string& path) {
  UniqueFd file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  CHECK(file.get() >= 0);
  return file;
}

}  // namespace

TestMachine::TestMachine(MachineOptions machine_options)
    : live(LiveState::create(directory.path())) {
  create_device_file(directory, "/dev/kfd", {kKfdMajor, 0});
  create_device_file(directory, "/dev/dri/renderD128", {kDrmMajor, 128});
  create_device_file(directory, "/dev/dri/renderD129", {kDrmMajor, 129});
  replace_machine(machine_options);
}

StderrCapture::StderrCapture()
    : original_(::dup(STDERR_FILENO)), file_(::memfd_create("stderr", 0)) {
  CHECK(::dup2(file_.get(), STDERR_FILENO) == STDERR_FILENO);
}

StderrCapture::~StderrCapture() { ::dup2(original_.get(), STDERR_FILENO); }

std::string StderrCapture::read_output() const {
  return read_file_or_empty(sim::DescriptorLink(file_.get()).path);
}

void TestMachine::replace_machine(MachineOptions machine_options) {
  options = machine_options;
  Machine machine;
  machine.driver = std::make_unique<Driver>();
  machine.driver->kfd_interface_minor = options.kfd_minor;
  machine.driver->svm = true;
  machine.driver->module_version = options.module_version;
  machine.host = std::make_unique<fb::HostConfigT>();
  machine.host->cpu_nodes.emplace_back(std::make_unique<fb::CpuNodeT>())->memory_size =
      options.system_memory_bytes;
  machine.driver->drm_interface_minor = options.drm_minor;
  add_gpu(machine, options, 0);
  add_gpu(machine, options, 1);
  if (options.failing_ioctl != nullptr) {
    machine.live = std::make_unique<fb::LiveConfigT>();
    auto& fault = *machine.live->ioctl_faults.emplace_back(std::make_unique<fb::IoctlFaultT>());
    fault.name = options.failing_ioctl;
    fault.error = EIO;
  }
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(fb::Machine::Pack(builder, &machine));
  const std::string_view bytes(reinterpret_cast<char*>(builder.GetBufferPointer()),
                               builder.GetSize());
  CALL(std::rename(directory.write("new", bytes).c_str(), (directory / kMachineFileName).c_str()));
  live.announce_machine_change();
}

Client::Client(const TestMachine& machine, std::string_view visible)
    : gfx_major(machine.options.gfx_major),
      xcc_count(machine.options.xcc_count),
      kfd(open_device_file(machine.directory / "tree/dev/kfd")),
      render_a(open_device_file(machine.directory / "tree/dev/dri/renderD128")),
      render_b(open_device_file(machine.directory / "tree/dev/dri/renderD129")),
      simulator_(std::make_unique<sim::Simulator>(machine.directory.path(), visible)) {
  simulator_->handle_open({kKfdMajor, 0}, kfd.get());
  acquire_address_spaces();
}

Client::Client()
    : gfx_major(MachineOptions().gfx_major),
      xcc_count(MachineOptions().xcc_count),
      kfd(open_device_file("/dev/kfd")),
      render_a(open_device_file("/dev/dri/renderD128")),
      render_b(open_device_file("/dev/dri/renderD129")) {
  acquire_address_spaces();
}

void Client::acquire_address_spaces() {
  // These fail for a hidden GPU.
  call_ioctl(KfdIoctl::acquire_vm, kfd::AcquireVm{static_cast<uint32_t>(render_a.get()), kGpuA});
  call_ioctl(KfdIoctl::acquire_vm, kfd::AcquireVm{static_cast<uint32_t>(render_b.get()), kGpuB});
}

int Client::call_ioctl(int fd, uint32_t number, void* args, size_t bytes) {
  const DeviceNumber device = *sim::find_device_number(fd);
  const uint32_t type = device.major_number == kKfdMajor ? U'K' : U'd';
  const uint32_t command = _IOC(_IOC_READ | _IOC_WRITE, type, number, bytes);
  if (!simulator_) return ::ioctl(fd, command, args) == 0 ? 0 : errno;
  return simulator_->handle_ioctl(device, fd, {command, get_address(args)});
}

uint32_t* Client::allocate_host_pages(size_t bytes) {
  void* pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(pages != MAP_FAILED);
  mappings_.emplace_back(pages, Unmap{bytes});
  return static_cast<uint32_t*>(pages);
}

uint32_t* Client::map_to_cpu(int fd, uint64_t offset, size_t bytes, void* address) {
  const sim::MapRequest request{address != nullptr ? address : allocate_host_pages(bytes), bytes,
                                PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, offset};
  void* mapping =
      simulator_ ? simulator_->handle_mmap(*sim::find_device_number(fd), fd, request)
                 : ::mmap(request.address, bytes, request.protection, request.flags, fd, offset);
  CHECK(mapping != MAP_FAILED);
  return static_cast<uint32_t*>(mapping);
}

Buffer Client::allocate_buffer(size_t bytes, uint32_t flags) {
  uint32_t* data = allocate_host_pages(bytes);
  kfd::AllocMemory args{get_address(data), bytes, 0, get_address(data), kGpuA, flags};
  CALL(call_ioctl(KfdIoctl::alloc_memory_of_gpu, args));
  const size_t cpu_bytes = (flags & kfd::kAqlQueueMemory) != 0 ? bytes / 2 : bytes;
  if ((flags & kfd::kUserPointer) == 0)
    map_to_cpu(render_a.get(), args.mmap_offset, cpu_bytes, data);
  CALL(map_to_gpu(args.handle, kGpuA));
  return {args.handle, data};
}

int Client::map_to_gpu(uint64_t handle, uint32_t gpu_id, KfdIoctl ioctl) {
  return call_ioctl(ioctl, kfd::MapMemory{handle, get_address(&gpu_id), 1});
}

int Client::call_svm(kfd::Svm::Operation operation, const void* start, size_t bytes,
                     std::vector<kfd::SvmAttribute>& attributes) {
  struct {
    kfd::Svm header;
    kfd::SvmAttribute attributes[8];
  } args{{get_address(start), bytes, operation, static_cast<uint32_t>(attributes.size())}};
  std::ranges::copy(attributes, args.attributes);
  const int error = call_ioctl(KfdIoctl::svm, args);
  std::copy_n(args.attributes, attributes.size(), attributes.begin());
  return error;
}

uint32_t Client::create_event(kfd::EventType type, bool auto_reset) {
  kfd::CreateEvent args{.event_type = type, .auto_reset = auto_reset};
  if (mailboxes_ == nullptr) {
    const Buffer page = allocate_buffer(8 * kfd::kSignalEventLimit);
    mailboxes_ = reinterpret_cast<uint64_t*>(page.data);
    args.event_page_offset = page.handle;
  }
  CALL(call_ioctl(KfdIoctl::create_event, args));
  return args.event_id;
}

uint64_t* Client::get_mailbox(uint32_t event_id) { return mailboxes_ + event_id; }

bool Client::wait_for_event(kfd::EventData& data, uint32_t timeout_ms) {
  kfd::WaitEvents args{get_address(&data), 1, 1, timeout_ms};
  CALL(call_ioctl(KfdIoctl::wait_events, args));
  return args.wait_result == kfd::WaitEvents::complete;
}

bool Client::wait_for_event(uint32_t event_id, uint32_t timeout_ms) {
  kfd::EventData data{.event_id = event_id};
  return wait_for_event(data, timeout_ms);
}

bool Client::try_gpu_write(TestQueue& queue, const uint32_t* address, uint32_t value) {
  // WAIT_EVENTS does not apply pending unmap events, so this tests that the queue does.
  queue.submit_packets(Pm4::build_write(address, {value}));
  bool has_faulted = false;
  CHECK(wait_until([&] {
    return queue.is_drained() || (has_faulted = wait_for_event(queue.fault_event_id, 0));
  }));
  return !has_faulted;
}

kfd::CreateQueue Client::make_queue_arguments(kfd::QueueType type, uint32_t gpu_id,
                                              uint32_t ring_bytes) {
  const auto buffer = [&](size_t bytes, uint32_t flags = 0) {
    const Buffer result = allocate_buffer(bytes, kfd::kGtt | kfd::kWritable | flags);
    CALL(map_to_gpu(result.handle, gpu_id));
    return get_address(result.data);
  };
  const bool is_aql = type == kfd::QueueType::aql;
  const bool doubled = is_aql && gfx_major < 9;
  const uint32_t ring_size = doubled ? 2 * ring_bytes : ring_bytes;
  const uint64_t ring = buffer(ring_size, doubled ? uint32_t{kfd::kAqlQueueMemory} : 0);
  if (is_aql) std::fill_n(reinterpret_cast<uint32_t*>(ring), ring_bytes / 4, aql::kInvalid);
  const uint64_t pointers = buffer(4096);
  const uint32_t debugger_bytes = 32 * kCus * (gfx_major >= 10 ? 32 : 40);
  return {.ring_base_address = ring,
          .write_pointer_address = pointers,
          .read_pointer_address = pointers + offsetof(aql::RuntimeQueue, read_index),
          .ring_size = ring_size,
          .gpu_id = gpu_id,
          .queue_type = type,
          .queue_percentage = 100,
          .ctx_save_restore_address =
              buffer(sim::align_up(uint64_t{kCwsrBytes + debugger_bytes} * xcc_count)),
          .ctx_save_restore_size = kCwsrBytes,
          .ctl_stack_size = kCtlStackBytes};
}

TestQueue::TestQueue(Client& client, kfd::QueueType type, uint32_t gpu_id, uint32_t ring_bytes)
    : TestQueue(client, client.make_queue_arguments(type, gpu_id, ring_bytes)) {}

TestQueue::TestQueue(Client& client, const kfd::CreateQueue& arguments)
    : args(arguments),
      gfx_major_(client.gfx_major),
      ring_dwords_(args.ring_size /
                   (args.queue_type == kfd::QueueType::aql && gfx_major_ < 9 ? 8 : 4)) {
  CALL(client.call_ioctl(KfdIoctl::create_queue, args));
  fault_event_id = client.create_event(kfd::EventType::memory);
  const uint64_t page_bytes = gfx_major_ >= 9 ? 8192 : 4096;
  const uint64_t offset = gfx_major_ >= 9 ? args.doorbell_offset % page_bytes : 4 * args.queue_id;
  doorbell = client.map_to_cpu(client.kfd.get(), args.doorbell_offset / page_bytes * page_bytes,
                               page_bytes) +
             offset / 4;
}

void TestQueue::write_packets(Dwords packets) {
  if (args.queue_type == kfd::QueueType::aql) packets.resize(sim::align_up(packets.size(), 16));
  auto* ring = reinterpret_cast<uint32_t*>(args.ring_base_address);
  // Backwards, so that an AQL packet's header comes last.
  for (size_t i = packets.size(); i-- > 0;)
    access_atomically(ring[(written_dwords_ + i) % ring_dwords_]) = packets[i];
  written_dwords_ += packets.size();
}

uint64_t TestQueue::get_write_pointer() const {
  if (args.queue_type == kfd::QueueType::aql) return written_dwords_ / 16;
  const uint64_t dwords = gfx_major_ >= 9 ? written_dwords_ : written_dwords_ % ring_dwords_;
  return args.queue_type == kfd::QueueType::pm4 ? dwords : 4 * dwords;
}

void TestQueue::ring_doorbell() {
  access_atomically(*reinterpret_cast<uint64_t*>(args.write_pointer_address)) = get_write_pointer();
  if (gfx_major_ < 9) {
    access_atomically(*doorbell) = get_write_pointer();
  } else {
    access_atomically(*reinterpret_cast<uint64_t*>(doorbell)) =
        get_write_pointer() - (args.queue_type == kfd::QueueType::aql ? 1 : 0);
  }
}

bool TestQueue::is_drained() const {
  const uint64_t expected =
      args.queue_type == kfd::QueueType::pm4 ? written_dwords_ % ring_dwords_ : get_write_pointer();
  return access_atomically(*reinterpret_cast<uint64_t*>(args.read_pointer_address)) == expected;
}

bool TestQueue::run_packets(const Dwords& packets) {
  submit_packets(packets);
  return wait_until([&] { return is_drained(); });
}

Dwords build_aql_barrier(const aql::Signal* completion,
                         const std::vector<const aql::Signal*>& dependencies,
                         aql::PacketType type) {
  Dwords packet{type, 0};
  for (const aql::Signal* dependency : dependencies) packet = packet + split_qword(dependency);
  packet.resize(14);
  return packet + split_qword(completion);
}

}  // namespace kfdsim::test
