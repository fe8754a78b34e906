#include "validators/check.h"

#include <format>
#include <set>

#include "common/text.h"
#include "generator/catalog/catalog.h"
#include "generator/config/native.h"
#include "generator/config/scalar.h"
#include "generator/machine/capability.h"
#include "generator/sysfs/kfd_keys.h"
#include "validators/dumps/view.h"

namespace kfdsim {
namespace {

constexpr Invariant kNumbering = {
    "libhsakmt counts the directories and opens nodes 0 to N-1, so hsa_init fails",
    "number the nodes from 0 without gaps, CPU nodes first"};
constexpr Invariant kCounts = {
    "libhsakmt opens as many entries as the count says, and fails or misses some",
    "make the count match the directories, or remove the override"};
constexpr Invariant kCuArithmetic = {
    "ROCr sizes scratch memory and CU masks from these, and HIP reports wrong CUs",
    "make simd_count a multiple of simd_per_cu that fits the arrays' CU slots"};
constexpr Invariant kHasCaches = {"HIP 5.2 aborts on a GPU without caches",
                                  "give l1_size_kb a size"};
constexpr Invariant kHasMemory = {"ROCr finds no memory pool, so every allocation fails",
                                  "give local_mem_size a size"};
constexpr Invariant kUniqueIds = {
    "ioctls and tools that use this id reach the wrong GPU",
    "give each GPU its own value, or leave it out to have one assigned"};
constexpr Invariant kGpuId = {"libhsakmt takes a node whose gpu_id is 0 for a CPU, and the reverse",
                              "give GPUs a gpu_id from 1 to 65535 and CPUs 0"};
constexpr Invariant kRenderMinor = {"libhsakmt rejects the node, and hsa_init fails",
                                    "use a drm_render_minor from 128 to 255"};
constexpr Invariant kLinkEnds = {"libhsakmt drops the link or fails, and RCCL misplaces the GPU",
                                 "make node_from this node and node_to another that exists"};
constexpr Invariant kLinkSymmetry = {
    "peer access works one way only, and RCCL builds rings that do not close",
    "add the reverse link, with the same type and weight"};
constexpr Invariant kCpuLink = {"ROCr finds no system memory near the GPU",
                                "make the first io_link lead to a CPU node"};
constexpr Invariant kHives = {
    "ROCr and RCCL choose xGMI by hive_id, and copy over a link that is not there",
    "give xGMI peers, and only them, the same non-zero hive_id"};
constexpr Invariant kTarget = {
    "ROCr rings doorbells or compiles waves in a way that this target does not have",
    "leave the value out, so that it follows gfx_target_version"};
constexpr Invariant kSaveArea = {"the driver rejects every compute queue",
                                 "leave cwsr_size and ctl_stack_size out"};
constexpr Invariant kDrmConsistency = {
    "programs that join KFD with DRM and PCI lose the GPU or read another one",
    "remove the override, or make the KFD and DRM values equal"};

class Checker {
 public:
  explicit Checker(const Dump& dump) : dump_(dump), view_(dump.tree) {}

  CheckResult run_checks() && {
    const auto has_properties = [](const NodeView& node) { return !node.properties.lines.empty(); };
    if (std::ranges::none_of(view_.nodes, has_properties) && view_.cards.empty()) {
      throw_error_at({dump_.name}, "nothing to check: it has no node's properties and no DRM card");
    }
    has_all_nodes_ = dump_.numbered && !view_.list_cpus().empty();
    for (size_t i = 0; i < view_.nodes.size(); ++i) {
      node_ = &view_.nodes[i];
      location_ = std::format("nodes/{}", node_->id);
      if (has_all_nodes_) check_numbering(i);
      if (!has_properties(*node_)) {
        result_.unchecked.insert("unreadable nodes");
        continue;
      }
      for (const char* list : {"mem_banks", "caches", "io_links", "p2p_links"}) check_count(list);
      check_ids();
      if (dump_.numbered) check_links();
      if (!node_->is_gpu()) continue;
      record_missing_values();
      check_compute_units();
      check_target();
      check_drm_consistency();
    }
    for (const CardView& card : view_.cards) check_card(card);
    check_hardware(view_, result_);
    if (result_.checks == 0)
      throw_error_at({dump_.name}, "nothing to check: it has too few of a node's properties");
    if (!has_all_nodes_ && !view_.nodes.empty()) result_.unchecked.insert("other nodes");
    if (view_.nodes.empty()) result_.unchecked.insert("KFD nodes");
    return std::move(result_);
  }

 private:
  template <typename... Args>
  void check_condition(bool condition, const Invariant& invariant,
                       std::format_string<Args...> problem, Args&&... args) {
    result_.check_condition(condition, location_, invariant, problem, std::forward<Args>(args)...);
  }

  void record_missing_values() {
    for (const char* name : {"simd_count", "simd_per_cu", "array_count", "cu_per_simd_array",
                             "location_id", "drm_render_minor", "wave_front_size", "capability"}) {
      if (!node_->properties.find_number(name)) result_.unchecked.insert(name);
    }
    if (!read_number(node_->directory->find("gpu_id"))) result_.unchecked.insert("gpu_id");
  }

  void check_numbering(size_t index) {
    const NodeView* before = index > 0 ? &view_.nodes[index - 1] : nullptr;
    const uint32_t expected = before != nullptr ? before->id + 1 : 0;
    check_condition(node_->id == expected, kNumbering, "node {} is missing", expected);
    check_condition(before == nullptr || !node_->is_cpu() || !before->is_gpu(), kNumbering,
                    "a CPU node follows a GPU node");
  }

  void check_count(const std::string& list) {
    const auto count = node_->properties.find_number(list + "_count");
    const Tree* directory = node_->directory->find(list);
    if (!count) return;
    const auto entries = list_numbered_children(directory);
    const bool pruned =
        directory == nullptr
            ? node_->directory->partial
            : directory->partial &&
                  (entries.empty() || !node_->properties.is_complete() || !dump_.numbered);
    if (pruned && *count != entries.size()) return void(result_.unchecked.insert(list));
    check_condition(
        entries.size() == *count && (entries.empty() || entries.rbegin()->first + 1 == *count),
        kCounts, "{}_count is {}, but {} has {}", list, *count, list,
        entries.size() == 1 ? "1 entry" : std::format("{} entries", entries.size()));
  }

  void check_unique(const std::string& what, std::optional<uint64_t> value) {
    if (!value) return;
    const auto [earlier, is_new] = owners_.try_emplace({what, *value}, node_->id);
    check_condition(is_new, kUniqueIds, "duplicate {}: node {} has the same value", what,
                    earlier->second);
  }

  void check_ids() {
    const Properties& properties = node_->properties;
    const auto gpu_id = read_number(node_->directory->find("gpu_id"));
    if (gpu_id)
      check_condition((*gpu_id != 0) == (properties["simd_count"] != 0 ||
                                         !properties.find_number("cpu_cores_count")) &&
                          *gpu_id <= 0xffff,
                      kGpuId, "gpu_id is {}", *gpu_id);
    if (!node_->is_gpu()) return;
    check_unique("gpu_id", gpu_id);
    const auto minor = properties.find_number("drm_render_minor");
    if (minor)
      check_condition(*minor >= 128 && *minor <= 255, kRenderMinor, "drm_render_minor is {}",
                      *minor);
    check_unique("drm_render_minor", minor);
    if (const auto location = properties.find_number("location_id");
        location && (properties.find_number("domain") || properties.is_complete())) {
      check_unique("PCI address", properties["domain"] << 32 | *location);
    }
    // Partitions of one card may share its unique_id.
    if (properties["unique_id"] != 0 && cards_seen_.insert(node_->address).second) {
      check_unique("unique_id", properties["unique_id"]);
    }
  }

  void check_compute_units() {
    const Properties& properties = node_->properties;
    if (properties.find_number("simd_count") && properties.find_number("simd_per_cu")) {
      const bool is_divisible = properties["simd_per_cu"] != 0 && properties["simd_count"] != 0 &&
                                properties["simd_count"] % properties["simd_per_cu"] == 0;
      check_condition(is_divisible, kCuArithmetic,
                      "simd_count {} is not a positive multiple of simd_per_cu {}",
                      properties["simd_count"], properties["simd_per_cu"]);
      const uint64_t slots = properties["array_count"] * properties["cu_per_simd_array"];
      if (is_divisible && properties.find_number("array_count") &&
          properties.find_number("cu_per_simd_array")) {
        check_condition(properties["simd_count"] / properties["simd_per_cu"] <= slots,
                        kCuArithmetic, "{} CUs do not fit in {} slots",
                        properties["simd_count"] / properties["simd_per_cu"], slots);
      }
    }
    if (properties.find_number("array_count") && properties.find_number("simd_arrays_per_engine")) {
      const uint64_t unit =
          properties["simd_arrays_per_engine"] * properties.find_number("num_xcc").value_or(1);
      check_condition(unit != 0 && properties["array_count"] % unit == 0, kCuArithmetic,
                      "{} arrays do not divide among the engines and XCCs",
                      properties["array_count"]);
    }
    if (properties.find_number("caches_count"))
      check_condition(properties["caches_count"] != 0, kHasCaches, "caches_count is 0");
    const auto memory = properties.find_number("mem_banks_count") == 0
                            ? 0
                            : node_->get_first_entry("mem_banks").find_number("size_in_bytes");
    if (memory)
      check_condition(*memory != 0, kHasMemory, "mem_banks/0 is missing or has size_in_bytes 0");
    if (properties["cwsr_size"] != 0) {
      check_condition(properties["ctl_stack_size"] < properties["cwsr_size"] &&
                          (properties["cwsr_size"] | properties["ctl_stack_size"]) % 4096 == 0,
                      kSaveArea,
                      "cwsr_size {} and ctl_stack_size {} must be multiples of 4096, with "
                      "ctl_stack_size the smaller",
                      properties["cwsr_size"], properties["ctl_stack_size"]);
    }
  }

  void check_target() {
    const Properties& properties = node_->properties;
    const Asic* asic = find_asic_by_target(properties["gfx_target_version"]);
    if (asic == nullptr) {
      if (properties["gfx_target_version"] == 0)
        return void(result_.unchecked.insert("gfx_target_version"));
      result_.without_reference.insert(
          std::format("the wave size, SIMDs per CU and capability bits of {}",
                      format_gfx_name(properties["gfx_target_version"])));
      return;
    }
    const Value row = asic->get_defaults();
    const std::string target = format_gfx_name(asic->gfx_target_version);
    for (const NumberKey key : {key::wave_front_size, key::simd_per_cu}) {
      const auto actual = properties.find_number(key.get_name());
      if (!actual) continue;
      check_condition(*actual == row[key], kTarget, "{} is {}, but {} has {}", key.get_name(),
                      *actual, target, row[key]);
    }
    Driver driver;
    driver.debugger = true;
    const auto card = to_native<Card>(row);
    for (const NumberKey key : kCapabilityWords) {
      const std::string_view word = key.get_name();
      if (properties[word] == 0 && (key != key::capability || !properties.find_number(word)))
        continue;
      for (const BitField& field : get_bit_fields(word)) {
        if (field.category != DiffCategory::hardware) continue;
        check_condition(field.extract_bits(properties[word]) == field.rule(*card, driver), kTarget,
                        "{} has {} {}, but {} has {}", word, field.name,
                        field.extract_bits(properties[word]), target, field.rule(*card, driver));
      }
    }
  }

  // (type, weight) by target. Empty for a node whose links are unknown or unreadable.
  const std::map<uint64_t, std::pair<uint64_t, uint64_t>>& get_node_links(const NodeView& node) {
    const auto [cached, is_new] = links_.try_emplace(node.id);
    if (!is_new || node.properties.lines.empty()) return cached->second;
    for (const Properties& link : node.list_entries("io_links"))
      cached->second[link["node_to"]] = {link["type"], link["weight"]};
    return cached->second;
  }

  void check_links() {
    for (const char* list : {"io_links", "p2p_links"}) {
      for (const Properties& link : node_->list_entries(list)) {
        if (!link.find_number("node_from") || !link.find_number("node_to")) continue;
        const NodeView* peer = view_.find_node(link["node_to"]);
        check_condition(
            link["node_from"] == node_->id && peer != node_ && (peer != nullptr || !has_all_nodes_),
            kLinkEnds, "one of its {} goes from node {} to node {}", list, link["node_from"],
            link["node_to"]);
      }
    }
    for (const auto& [target, link] : get_node_links(*node_)) {
      const NodeView* peer = view_.find_node(target);
      // A CPU has no link to a GPU whose memory it cannot map.
      if (peer == nullptr || peer == node_ || get_node_links(*peer).empty() ||
          (node_->is_gpu() && peer->is_cpu()))
        continue;
      const auto back = get_node_links(*peer).find(node_->id);
      check_condition(back != get_node_links(*peer).end() && back->second == link, kLinkSymmetry,
                      "its link to node {} has no reverse link of the same type and weight",
                      target);
      if (link.first != kXgmiLink || !node_->is_gpu() || !node_->properties.find_number("hive_id"))
        continue;
      check_condition(node_->properties["hive_id"] != 0 &&
                          node_->properties["hive_id"] == peer->properties["hive_id"],
                      kHives, "it has an xGMI link to node {}, but they share no hive", target);
    }
    if (!node_->is_gpu() || !has_all_nodes_) return;
    const Properties first = node_->get_first_entry("io_links");
    const NodeView* target = view_.find_node(first.find_number("node_to").value_or(kMaxDumpNodes));
    if (first.find_number("node_to") || node_->properties.find_number("io_links_count") == 0) {
      check_condition(target != nullptr && target->is_cpu(), kCpuLink,
                      "io_links/0 does not point to a CPU node");
    }
  }

  void check_drm_consistency() {
    const Properties& properties = node_->properties;
    if (dump_.tree.find("sys/class/kfd") == nullptr || dump_.tree.find("sys/class/drm") == nullptr)
      return void(result_.unchecked.insert("DRM files"));
    const std::string render =
        std::format("sys/class/drm/renderD{}", properties["drm_render_minor"]);
    check_condition(dump_.tree.follow_links(render) != nullptr, kDrmConsistency,
                    "/{} does not exist", render);
    const CardView* card = view_.find_card_at(node_->address);
    // Old drivers print no domain.
    if (card == nullptr && !properties.find_number("domain")) return;
    check_condition(card != nullptr, kDrmConsistency, "no DRM card is at its address, {}",
                    node_->address.value_or(PciAddress()).to_string());
    if (card == nullptr) return;
    check_condition(card->device_id == properties["device_id"], kDrmConsistency,
                    "its device_id is {:#x}, but card{}'s is {:#x}", properties["device_id"],
                    card->card_minor, card->device_id);
  }

  void check_card(const CardView& card) {
    location_ = std::format("card{}", card.card_minor);
    check_condition(card.vendor_id != 0 && card.device_id != 0, kDrmConsistency,
                    "its PCI ids are {:04x}:{:04x}", card.vendor_id, card.device_id);
    const auto total = read_number(card.find_file("mem_info_vram_total"));
    for (const char* part : {"mem_info_vram_used", "mem_info_vis_vram_total"}) {
      const auto bytes = read_number(card.find_file(part));
      if (total && bytes)
        check_condition(*bytes <= *total, kDrmConsistency, "{} is {}, more than all of its VRAM",
                        part, *bytes);
    }
  }

  const Dump& dump_;
  MachineView view_;
  CheckResult result_;
  bool has_all_nodes_ = false;
  const NodeView* node_ = nullptr;
  std::string location_;
  std::set<std::optional<PciAddress>> cards_seen_;
  std::map<std::pair<std::string, uint64_t>, uint32_t> owners_;
  std::map<uint32_t, std::map<uint64_t, std::pair<uint64_t, uint64_t>>> links_;
};

}  // namespace

CheckResult check_machine(const Dump& dump) { return Checker(dump).run_checks(); }

}  // namespace kfdsim
