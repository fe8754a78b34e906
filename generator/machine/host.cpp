#include "generator/machine/host.h"

#include <unistd.h>

#include <bit>
#include <format>
#include <map>

#include "common/files.h"
#include "common/text.h"
#include "generator/machine/pci_address.h"

namespace kfdsim {
namespace {

constexpr std::string_view kMirrored = "this host's";

std::string read_file_or_empty(const std::string& path) { return try_read_file(path).value_or(""); }

bool is_amdgpu(const std::string& class_device) {
  const std::string driver = read_link(class_device + "/device/driver");
  return driver.ends_with("/amdgpu") || read_link(class_device).find("amdgpu_xcp") != driver.npos;
}

std::vector<uint32_t> parse_cpu_list(std::string_view text) {
  std::vector<uint32_t> cpus;
  for (const std::string_view range : split_tokens(text, ",\n")) {
    const auto ends = split_string(range, '-');
    const uint64_t last = parse_number(ends.back()).value_or(0);
    for (uint64_t cpu = parse_number(ends[0]).value_or(0); cpu <= last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

std::map<uint32_t, uint32_t> parse_apic_ids(std::string_view cpuinfo) {
  std::map<uint32_t, uint32_t> ids;
  uint32_t cpu = 0;
  for (const std::string_view line : split_string(cpuinfo, '\n')) {
    const bool starts_cpu = line.starts_with("processor");
    if (!starts_cpu && !line.starts_with("apicid")) continue;
    const uint32_t number =
        parse_number(trim_whitespace(line.substr(line.find(':') + 1))).value_or(0);
    if (starts_cpu) cpu = number;
    ids[cpu] = number;
  }
  return ids;
}

// KFD has one node for each NUMA node that has CPUs.
void probe_cpu_nodes(HostFacts& facts) {
  const std::string root = "/sys/devices/system/node/";
  std::map<uint32_t, uint32_t> apic_ids = parse_apic_ids(facts.cpuinfo);
  const auto add_node = [&](const std::vector<uint32_t>& cpus, uint64_t bytes) -> fb::CpuNodeT& {
    auto& node = *facts.host->cpu_nodes.emplace_back(std::make_unique<fb::CpuNodeT>());
    node.cores = cpus.size();
    node.apic_id_base = apic_ids[cpus[0]];
    node.memory_size = bytes;
    facts.cpus.insert(facts.cpus.end(), cpus.begin(), cpus.end());
    return node;
  };
  const std::vector<uint32_t> online = parse_cpu_list(read_file_or_empty(root + "online"));
  std::vector<size_t> with_cpus;
  for (size_t i = 0; i < online.size() && with_cpus.size() < kMaxCpuNodes; ++i) {
    const std::string directory = std::format("{}node{}/", root, online[i]);
    const std::vector<uint32_t> cpus = parse_cpu_list(read_file_or_empty(directory + "cpulist"));
    const std::string meminfo = read_file_or_empty(directory + "meminfo");
    const auto first_line = split_tokens(meminfo);  // Node 0 MemTotal: 24680144 kB
    if (cpus.empty() || first_line.size() < 4) continue;
    fb::CpuNodeT& node = add_node(cpus, parse_number(first_line[3]).value_or(0) * 1024);
    const std::string distances = read_file_or_empty(directory + "distance");
    for (const auto token : split_tokens(distances))
      node.distances.push_back(parse_number(token).value_or(0));
    node.distances.resize(online.size());
    with_cpus.push_back(i);
  }
  for (const auto& node : facts.host->cpu_nodes) {
    for (size_t i = 0; i < with_cpus.size(); ++i)
      node->distances[i] = node->distances[with_cpus[i]];
    node->distances.resize(with_cpus.size());
  }
  if (!with_cpus.empty()) return;
  // A kernel without NUMA.
  const auto cpus = parse_cpu_list(std::format("0-{}", ::sysconf(_SC_NPROCESSORS_ONLN) - 1));
  add_node(cpus, ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)).distances = {10};
}

// Real AMD GPUs are excluded, because the simulated tree replaces them.
void probe_device_numbers(HostFacts& facts) {
  const std::vector<std::string> gpus = list_directory("/sys/bus/pci/drivers/amdgpu");
  for (const std::string& name : list_directory("/sys/bus/pci/devices")) {
    const auto address = PciAddress::parse_text(name);
    if (address && std::ranges::count(gpus, name) == 0)
      facts.pci_functions.push_back(address->to_packed());
  }
  for (const std::string& name : list_directory("/sys/class/drm")) {
    const auto minor = parse_numeric_suffix(name.starts_with("card") ? "card" : "renderD", name);
    if (minor && !is_amdgpu("/sys/class/drm/" + name)) facts.drm_minors.push_back(*minor);
  }
  for (const std::string& name : list_directory("/sys/class/hwmon")) {
    const auto index = parse_numeric_suffix("hwmon", name);
    if (index && !is_amdgpu("/sys/class/hwmon/" + name)) facts.hwmon_indices.push_back(*index);
  }
}

void mirror_cpu_nodes(Value& host, const fb::HostConfigT& real) {
  host.ensure_member(key::cpu_nodes).origin = make_rule_origin(kMirrored);
  for (const auto& source : real.cpu_nodes) {
    Value& node = host.append_element(key::cpu_nodes);
    node.set_default(key::cores, source->cores, kMirrored);
    node.set_default(key::apic_id_base, source->apic_id_base, kMirrored);
    node.set_default(key::memory_size, source->memory_size, kMirrored);
    node.set_default(key::distances, source->distances, kMirrored);
  }
}

}  // namespace

HostFacts probe_host() {
  HostFacts facts;
  facts.host = std::make_unique<fb::HostConfigT>();
  facts.cpuinfo = read_file_or_empty("/proc/cpuinfo");
  facts.modules = read_file_or_empty("/proc/modules");
  const bool intel = facts.cpuinfo.find("GenuineIntel") != std::string::npos;
  facts.host->cpu_vendor = intel ? fb::CpuVendor::intel : fb::CpuVendor::amd;
  // Without cpufreq, as in most virtual machines, the driver shows 0 too.
  const std::string khz =
      read_file_or_empty("/sys/devices/system/cpu/cpu0/cpufreq/scaling_max_freq");
  facts.host->cpu_clock_mhz = parse_number(trim_whitespace(khz)).value_or(0) / 1000;
  probe_cpu_nodes(facts);
  probe_device_numbers(facts);
  return facts;
}

void fill_host(Value& host, const HostFacts& facts) {
  constexpr std::string_view kTypicalServer = "typical of a server";
  if (!host.has_key(key::cpu_nodes)) mirror_cpu_nodes(host, *facts.host);
  host.set_default(key::cpu_vendor, facts.host->cpu_vendor, kMirrored);
  host.set_default(key::cpu_clock_mhz, facts.host->cpu_clock_mhz, kMirrored);
  // Fixed values, because only root may read the real ACPI and DMI tables and the result must not
  // depend on the user.
  host.set_default(key::platform_oem, 0x20'49'20'4d'20'41, "AMI firmware's table id");
  host.set_default(key::platform_id, 0x41'4b'53'41'4c'41, "AMI firmware's OEM id");
  host.set_default(key::platform_rev, 2, kTypicalServer);

  std::vector<Value>& nodes = host.ensure_member(key::cpu_nodes).items;
  if (nodes.empty() || nodes.size() > kMaxCpuNodes) {
    throw_error_at(host.get_location(key::cpu_nodes),
                   "give 1 to {} nodes, or none to mirror this host", kMaxCpuNodes);
  }
  uint64_t next_apic_id = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    Value& node = nodes[i];
    node.set_default(key::cores, 64, kTypicalServer);
    node.set_default(key::apic_id_base, next_apic_id, "follows the previous node's ids");
    next_apic_id = node[key::apic_id_base] + std::bit_ceil(node[key::cores]);
    node.set_default(key::memory_size, uint64_t{256} << 30, kTypicalServer);
    node.set_default(key::mem_width, i == 0 ? 64 : 0, "the driver fills in only the first node");
    node.set_default(key::mem_clk_max, i == 0 ? 3200 : 0,
                     "the driver fills in only the first node");
    std::vector<uint32_t> distances(nodes.size(), 32);
    distances[i] = 10;
    node.set_default(key::distances, distances, "one socket a node");
    if (node.get_list(key::distances).size() != nodes.size()) {
      throw_error_at(node.get_location(key::distances),
                     "give one for each of the {}, this one included",
                     format_count(nodes.size(), "CPU node"));
    }
  }
}

std::vector<uint32_t> get_node_cpus(const Machine& machine, uint32_t node) {
  const std::vector<uint32_t>& all = machine.host_facts->cpus;
  const auto& nodes = machine.host->cpu_nodes;
  const auto get_first_cpu_index = [&](size_t index) {
    size_t start = 0;
    for (size_t i = 0; i < index; ++i) start += nodes[i]->cores;
    return machine.mirrors_host ? start : (index * all.size() + nodes.size() - 1) / nodes.size();
  };
  std::vector<uint32_t> cpus(all.data() + get_first_cpu_index(node),
                             all.data() + get_first_cpu_index(node + 1));
  std::ranges::sort(cpus);
  return cpus;
}

}  // namespace kfdsim
