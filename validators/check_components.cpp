// Checks that a config's topology, vm.gpu and device agree.

#include <format>

#include "common/text.h"
#include "generator/components/links.h"
#include "generator/machine/card.h"
#include "validators/check.h"

namespace kfdsim {
namespace {

constexpr Invariant kLinksConnect = {"the link carries nothing, and rocjitsu rejects the config",
                                     "correct the name, or the end of the range in for_ranges"};
constexpr Invariant kPortsMatch = {"the link cannot carry what its ends send",
                                   "link an out port to an in port of the same protocol"};
constexpr Invariant kUnitsLinked = {
    "a clocked run assumes a latency of one tick for the missing path",
    "make for_ranges cover every XCD, engine and CU"};
constexpr Invariant kConsistentLayout = {
    "sysfs describes a different GPU from the one that 'kfdsim exec' simulates",
    "make the values equal, or omit one so that it is derived from the other"};

class ComponentChecker {
 public:
  ComponentChecker(const Value& config, CheckResult& result)
      : config_(config),
        result_(result),
        components_(expand_components(config)),
        links_(expand_links(config, components_)),
        layout_(read_layout(config)) {}

  void run_checks() {
    check_links();
    check_reachability("a command processor", compute_dispatch_latencies(components_, links_));
    check_reachability("memory", compute_memory_latencies(components_, links_));
    check_declared_count(key::vm / key::gpu / key::num_xcds, layout_.xcds);
    check_declared_count(key::vm / key::gpu / key::xcd / key::num_shader_engines, layout_.engines);
    check_declared_count(
        key::vm / key::gpu / key::xcd / key::shader_engine / key::num_compute_units, layout_.cus);
    if (!components_.empty()) {
      const uint64_t dies = std::ranges::count(components_, ComponentType::iod, &Component::type);
      check_declared_count(key::vm / key::gpu / key::num_iods, Layout::Count{dies});
    }
    for (size_t i = 0; const Value& card : config_.get_list(key::gpus)) {
      const std::string location = std::format("gpus[{}]", i++);
      if (is_described(card)) check_device(card, location);
    }
  }

 private:
  static std::string format_origin_location(const Origin& origin) {
    return format_location({origin.file, origin.line});
  }

  // Reports one finding for each link definition, because an error in a pattern affects many links.
  template <typename Problem>
  void check_each_link(const Invariant& invariant, const Problem& problem_of) {
    for (auto first = links_.begin(), end = first; first != links_.end(); first = end) {
      std::string problem;
      size_t count = 0;
      for (; end != links_.end() && end->definition == first->definition; ++end) {
        const std::string found = problem_of(*end);
        if (!found.empty() && count++ == 0) problem = found;
      }
      result_.check_condition(
          count == 0, format_origin_location(first->definition->origin), invariant, "{}{}", problem,
          count > 1 ? std::format(", and so on for {}", format_count(count, "link")) : "");
    }
  }

  static std::string describe_port_mismatch(const ComponentLink& link) {
    const auto text = [](const LinkEnd& end, TextKey key) {
      const std::string explicit_value = end.port != nullptr ? end.port->get_text(key) : "";
      return explicit_value == "untyped" ? "" : explicit_value;
    };
    if (text(link.from, key::direction) == "in")
      return std::format("a link starts at {}, an in port", link.from.name);
    if (text(link.to, key::direction) == "out")
      return std::format("a link ends at {}, an out port", link.to.name);
    const std::string sent = text(link.from, key::protocol);
    const std::string taken = text(link.to, key::protocol);
    if (sent.empty() || taken.empty() || sent == taken) return "";
    return std::format("{} sends {}, but {} takes {}", link.from.name, sent, link.to.name, taken);
  }

  void check_links() {
    check_each_link(kLinksConnect, [](const ComponentLink& link) {
      if (!link.is_dangling()) return std::string();
      return std::format("{} -> {} dangles: no component or port is named {}", link.from.name,
                         link.to.name, (link.from.component ? link.to : link.from).name);
    });
    check_each_link(kPortsMatch, describe_port_mismatch);
  }

  void check_reachability(std::string_view description, const Latencies& latencies) {
    if (links_.empty()) return;
    std::vector<CuPosition> unreachable = locate_compute_units(components_);
    std::erase_if(unreachable,
                  [&](const CuPosition& cu) { return latencies[cu.component].has_value(); });
    result_.check_condition(
        unreachable.empty(),
        format_origin_location(config_.find_path(key::topology / key::links)->origin), kUnitsLinked,
        "no links join {} and {}, the first of them {}", description,
        format_count(unreachable.size(), "CU"),
        unreachable.empty() ? "" : components_[unreachable[0].component].path);
  }

  void check_declared_count(const KeyPath& path, const std::optional<Layout::Count>& count) {
    const Value* explicit_value = config_.find_path(path);
    if (explicit_value == nullptr || explicit_value->number == 0 || components_.empty()) return;
    result_.check_condition(explicit_value->number == count->number,
                            format_origin_location(explicit_value->origin), kConsistentLayout,
                            "{} is {}, but the topology has {}", path.to_string(),
                            explicit_value->number, count->number);
  }

  void check_device(const Value& card, const std::string& location) {
    const auto check_in_range = [&](const std::optional<Layout::Count>& count, uint64_t minimum,
                                    uint64_t maximum, std::string_view description) {
      if (!count) return;
      result_.check_condition(count->number >= minimum && count->number <= maximum, location,
                              kConsistentLayout, "the device has {} {}, but {} gives {}", maximum,
                              description, format_origin_location(count->origin), count->number);
    };
    const auto check_equal = [&](const auto& count, uint64_t number, std::string_view description) {
      check_in_range(count, number, number, description);
    };
    check_equal(layout_.xcds, card[key::num_xcc], "XCDs");
    check_equal(layout_.engines, card[key::num_shader_engines], "engines per XCD");
    check_equal(layout_.wave_slots, card[key::max_waves_per_simd] * card[key::simd_per_cu],
                "wave slots per CU");
    check_equal(layout_.lds_size_kb, card[key::lds_size_kb], "KiB of LDS per CU");
    // A topology may list the harvested CUs or leave them out.
    const uint64_t engines = card[key::num_xcc] * card[key::num_shader_engines];
    const uint64_t active = card[key::simd_count] / card[key::simd_per_cu];
    check_in_range(layout_.cus, (active + engines - 1) / engines,
                   card[key::num_shader_arrays_per_engine] * card[key::num_cu_per_sh],
                   "CU slots per engine");
    if (layout_.cus_by_engine.empty()) return;
    const uint64_t listed =
        std::ranges::count(components_, ComponentType::compute_unit, &Component::type);
    result_.check_condition(listed >= active, location, kConsistentLayout,
                            "the device has {}, but the topology {}",
                            format_count(active, "active CU"), listed);
  }

  const Value& config_;
  CheckResult& result_;
  const std::vector<Component> components_;
  const std::vector<ComponentLink> links_;
  const Layout layout_;
};

}  // namespace

void check_components(const Value& resolved, CheckResult& result) {
  ComponentChecker(resolved, result).run_checks();
}

}  // namespace kfdsim
