#include "sim/machine/machine_view.h"

#include <fcntl.h>

#include <algorithm>
#include <format>

#include "common/unique_fd.h"
#include "schemas/machine.h"
#include "sim/support/client_memory.h"
#include "sim/support/report.h"

namespace kfdsim::sim {
namespace {

std::shared_ptr<Machine> read_machine(const std::string& path) {
  const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_errno(errno);
  std::vector<uint8_t> bytes(::lseek(file.get(), 0, SEEK_END));
  check_or_throw_errno(::pread(file.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes),
                       EIO);
  flatbuffers::Verifier verifier(bytes.data(), bytes.size());
  check_or_throw_errno(fb::VerifyMachineBuffer(verifier) &&
                           fb::GetMachine(bytes.data())->driver() != nullptr &&
                           fb::GetMachine(bytes.data())->host() != nullptr,
                       EPROTO);
  auto machine = std::make_shared<Machine>();
  fb::GetMachine(bytes.data())->UnPackTo(machine.get());
  return machine;
}

void apply_visibility(Machine& machine, const std::string& visible) {
  if (visible == "all") return;
  const std::string indices = ',' + visible + ',';
  restrict_visibility(machine,
                      [&](uint32_t index) { return indices.contains(std::format(",{},", index)); });
}

// The debugger's share of each XCC's wave save area.
uint32_t compute_debugger_bytes(const Card& card, const GpuNode& node) {
  return card.cwsr_size == 0 ? 0 : align_up(32 * node.save_area_wave_count, 64);
}

// The driver estimates the page tables for mapping all system memory and all VRAM.
uint64_t compute_page_table_reserve(const Machine& machine) {
  uint64_t total_bytes = 0;
  for (const auto& cpu : machine.host->cpu_nodes) total_bytes += cpu->memory_size;
  for (const auto& card : machine.cards) total_bytes += get_vram_size(*card);
  return std::max(total_bytes >> 14, kPageTableReserveBytes);
}

uint64_t compute_allocatable_vram_bytes(const Machine& machine, const GpuNode& node) {
  const Card& card = *machine.cards[node.card];
  const uint64_t in_use = card.apu ? 0 : card.vram_used / card.num_xcc * node.num_xcc;
  return node.memory_size -
         std::min(node.memory_size, compute_page_table_reserve(machine) + in_use);
}

// The firmware versions from which ROCr relies on the feature.
bool has_async_scratch_reclaim(const Card& card) {
  if (get_major(card.instruction_set) != 9) return false;
  const uint32_t minor = get_minor(card.instruction_set);
  return (minor == 4 && card.fw_version >= 177) || (minor == 5 && card.fw_version >= 24);
}

GpuSpec build_gpu_spec(const Machine& machine, const GpuNode& node) {
  const Card& card = *machine.cards[node.card];
  const uint32_t sdma = card.sdma_version;
  const bool wide_sdma_count =
      sdma >= pack_ip_version(5, 2) || (sdma >= pack_ip_version(4, 4) && sdma < pack_ip_version(5));
  return {
      .gpu_id = node.gpu_id,
      .card = node.card,
      .render_minor = node.render_minor,
      .gfx_major = get_major(card.instruction_set),
      .target = isa::find_target(card.instruction_set),
      .cu_count = std::max(node.cu_count, 1U),
      .shader_engines = std::max(card.num_shader_engines, 1U),
      .arrays_per_engine = std::max(card.num_shader_arrays_per_engine, 1U),
      .waves_per_cu = card.max_waves_per_simd * card.simd_per_cu,
      .vgpr_bytes_per_cu = card.vgpr_size_kb * 1024,
      .hive_id = card.hive_id,
      .allocatable_vram_bytes = compute_allocatable_vram_bytes(machine, node),
      .gtt_bytes = card.gtt_size,
      .lds_bytes = card.lds_size_kb * 1024,
      .num_xcc = node.num_xcc,
      .num_gws = card.num_gws,
      .max_queues = has_partitions(card) ? 255U : 127U,
      .eop_bytes = card.gfx_target_version == pack_ip_version(8, 0, 2) ? 32768U : 4096U,
      .cwsr_bytes = card.cwsr_size,
      .ctl_stack_bytes = card.ctl_stack_size,
      .debugger_bytes = compute_debugger_bytes(card, node),
      .sdma_engines = node.num_sdma_engines,
      .xgmi_sdma_engines = node.num_sdma_xgmi_engines,
      .queues_per_sdma_engine = card.num_sdma_queues_per_engine,
      .sdma_count_bits = wide_sdma_count ? 30U : 22U,
      .address_config = get_address_config(card.gc_version),
      .sram_ecc = card.sram_ecc,
      .apu = card.apu,
      .large_bar = card.large_bar,
      .pcie_p2p = card.pcie_p2p && !card.xgmi_to_cpu,
      .svm = card.svm && machine.driver->svm,
      .xnack_support = card.xnack_support,
      .xnack_default = card.xnack_default,
      .has_async_scratch_reclaim = has_async_scratch_reclaim(card),
      .has_sdma_swap = card.instruction_set >= pack_ip_version(9, 4) &&
                       card.instruction_set < pack_ip_version(10),
  };
}

Snapshot build_snapshot(const std::shared_ptr<const Machine>& machine) {
  Snapshot snapshot{.machine = machine,
                    .kfd_minor_version = machine->driver->kfd_interface_minor,
                    .kernel_threads = machine->kernel_threads,
                    .topology_node_count = static_cast<uint32_t>(machine->host->cpu_nodes.size() +
                                                                 machine->nodes.size()),
                    .is_dkms = !machine->driver->module_version.empty(),
                    .mirrors_host = machine->mirrors_host,
                    .svm = machine->driver->svm};
  for (const auto& node : machine->nodes) {
    if (machine->cards[node->card]->passthrough) continue;
    if (node->visible) {
      snapshot.gpus.push_back(build_gpu_spec(*machine, *node));
    } else {
      snapshot.hidden_node_ids.push_back(node->node_id);
    }
  }
  for (const auto& device : machine->drm_devices) {
    if (device->visible && device->partition > 0 && device->node < 0) continue;
    auto& minors = device->visible ? snapshot.usable_drm_minors : snapshot.hidden_drm_minors;
    minors.insert(minors.end(), {device->card_minor, device->render_minor});
    if (!machine->cards[device->card]->passthrough) continue;
    snapshot.host_devices[device->card_minor] = std::format("/dev/dri/card{}", device->card_minor);
    snapshot.host_devices[device->render_minor] =
        std::format("/dev/dri/renderD{}", device->render_minor);
  }
  for (const auto& other : machine->other_devices) {
    snapshot.usable_drm_minors.push_back(other->drm_card);
    if (other->drm_render_minor != 0) snapshot.usable_drm_minors.push_back(other->drm_render_minor);
  }
  for (const auto& fault : machine->file_faults) {
    snapshot.file_faults[fault->path] = {fault->stat_error, fault->access_error, fault->open_error,
                                         fault->read_error, fault->write_error};
  }
  if (machine->live) {
    for (const auto& fault : machine->live->ioctl_faults) {
      snapshot.ioctl_faults.push_back({fault->name, static_cast<int>(fault->error)});
    }
  }
  return snapshot;
}

}  // namespace

// Only image layouts depend on GB_ADDR_CONFIG, so each generation has one valid value.
uint32_t get_address_config(uint32_t gc_version) {
  if (gc_version >= pack_ip_version(11)) return 0x00000545;
  if (gc_version >= pack_ip_version(10, 3)) return 0x00000444;
  if (gc_version >= pack_ip_version(10)) return 0x00100044;
  return gc_version >= pack_ip_version(9) ? 0x2a114042 : 0x22011003;
}

const GpuSpec* Snapshot::find_gpu(uint32_t gpu_id) const {
  const auto found = std::ranges::find(gpus, gpu_id, &GpuSpec::gpu_id);
  return found == gpus.end() ? nullptr : &*found;
}

bool Snapshot::can_open_drm(uint32_t minor) const {
  return std::ranges::count(usable_drm_minors, minor) != 0;
}

MachineView::MachineView(const std::string& state_directory, std::string_view visible)
    : machine_path_(state_directory + '/' + std::string(kMachineFileName)),
      visible_(visible),
      live_(LiveState::open(state_directory)) {
  get_snapshot();
}

std::shared_ptr<const Snapshot> MachineView::get_snapshot() {
  const std::lock_guard lock(mutex_);
  const uint32_t generation = live_.get_machine_generation();
  if (snapshot_ && generation == generation_) return snapshot_;
  try {
    const std::shared_ptr<Machine> machine = read_machine(machine_path_);
    apply_visibility(*machine, visible_);
    snapshot_ = std::make_shared<Snapshot>(build_snapshot(machine));
    generation_ = generation;
  } catch (const std::exception&) {
    // If the state directory has been removed, the last snapshot stays in use.
    if (!snapshot_) throw;
  }
  return snapshot_;
}

}  // namespace kfdsim::sim
