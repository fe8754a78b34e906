// The amdgpu module, /proc/cpuinfo, and the NUMA nodes of a host that the config describes.

#include <format>

#include "common/text.h"
#include "generator/machine/host.h"
#include "generator/sysfs/attributes.h"
#include "generator/sysfs/sysfs.h"

namespace kfdsim {
namespace {

struct Parameter {
  const char* name;
  const char* value;
  uint16_t mode = 0444;
};

constexpr Parameter kParameters[] = {
    {"cwsr_enable", "1"},
    {"hws_max_conc_proc", "-1"},
    {"max_num_of_queues_per_device", "4096"},
    {"mes", "0"},
    {"noretry", "-1", 0644},
    {"pcie_p2p", "Y"},
    {"ppfeaturemask", "0xfff7bfff"},
    {"sched_policy", "0"},
    {"use_xgmi_p2p", "1"},
    {"user_partt_mode", "4294967294"},
};

// libdrm names an APU that amdgpu.ids lacks after the processor, from the word "Radeon" on.
std::string format_apu_model_name(std::string_view line, const Card& apu) {
  for (const std::string_view separator : {" w/ ", " with ", "Radeon"})
    line = line.substr(0, line.find(separator));
  const size_t start = apu.marketing_name.find("Radeon");
  std::string graphics =
      start == std::string::npos ? "Radeon Graphics" : apu.marketing_name.substr(start);
  return std::format("{} w/ {}", line, graphics.substr(0, graphics.find('\n')));
}

// libhsakmt names a CPU node after the processor whose APIC id is the node's first.
std::map<uint64_t, uint32_t> assign_apic_ids(const Machine& machine) {
  std::map<uint64_t, uint32_t> apic_ids;
  for (uint32_t node = 0; node < machine.host->cpu_nodes.size(); ++node) {
    uint32_t id = machine.host->cpu_nodes[node]->apic_id_base;
    for (const uint32_t cpu : get_node_cpus(machine, node)) apic_ids[cpu] = id++;
  }
  return apic_ids;
}

}  // namespace

std::string format_cpu_mask(const std::vector<uint32_t>& cpus, const Machine& machine) {
  const uint32_t bits = std::ranges::max(machine.host_facts->cpus) + 1;
  std::vector<uint32_t> groups((bits + 31) / 32);
  for (const uint32_t cpu : cpus) groups[groups.size() - 1 - cpu / 32] |= 1U << cpu % 32;
  const std::string text = format_list(groups, ",", "{:08x}");
  return text.substr((groups.size() * 32 - bits) / 4);
}

void add_module(Tree& root, const Machine& machine) {
  const Driver& driver = *machine.driver;
  Tree& module = root.add_host_directory("sys/module").add_directory("amdgpu");
  for (const Parameter& parameter : kParameters) {
    module.add_file(std::format("parameters/{}", parameter.name),
                    std::format("{}\n", parameter.value), parameter.mode);
  }
  module.add_file("uevent", "", 0200);
  if (!driver.module_version.empty()) module.add_file("version", driver.module_version + "\n");
  if (!driver.module_srcversion.empty())
    module.add_file("srcversion", driver.module_srcversion + "\n");
  root.add_link_to("sys/module/amdgpu/drivers/pci:amdgpu", "sys/bus/pci/drivers/amdgpu");
  root.add_host_directory("sys/bus/pci/drivers");
  root.add_link_to("sys/bus/pci/drivers/amdgpu/module", "sys/module/amdgpu");

  std::string modules;
  if (!driver.built_in) {
    constexpr uint32_t kModuleBytes = 19'570'688;
    module.add_file("initstate", "live\n");
    module.add_file("refcnt", "0\n");
    module.add_file("coresize", std::format("{}\n", kModuleBytes));
    module.add_directory("holders");
    modules = std::format("amdgpu {} 0 - Live 0x0000000000000000\n", kModuleBytes);
  }
  for (const std::string_view line : split_tokens(machine.host_facts->modules, "\n")) {
    if (!line.starts_with("amdgpu ")) modules.append(line).append("\n");
  }
  root.add_host_directory("proc").add_file("modules", modules);
}

void add_numa(Tree& root, const Machine& machine) {
  const auto& nodes = machine.host->cpu_nodes;
  Tree& directory = root.add_host_directory("sys/devices/system").add_directory("node");
  const std::string all = nodes.size() == 1 ? "0\n" : std::format("0-{}\n", nodes.size() - 1);
  for (const char* name : {"possible", "online", "has_cpu", "has_memory", "has_normal_memory"}) {
    directory.add_file(name, all);
  }
  for (uint32_t id = 0; id < nodes.size(); ++id) {
    const std::vector<uint32_t> cpus = get_node_cpus(machine, id);
    const uint64_t kib = nodes[id]->memory_size / 1024;
    Tree& node = directory.add_directory(std::format("node{}", id));
    node.add_file("cpulist", format_ranges(cpus) + "\n");
    node.add_file("cpumap", format_cpu_mask(cpus, machine) + "\n");
    node.add_file("distance", std::format("{}\n", format_list(nodes[id]->distances, " ")));
    node.add_file(
        "meminfo",
        std::format("Node {0} MemTotal:       {1:8} kB\nNode {0} MemFree:        {1:8} kB\n"
                    "Node {0} MemUsed:        {2:8} kB\n",
                    id, kib, 0));
    for (const uint32_t cpu : cpus)
      node.add_link(std::format("cpu{}", cpu), std::format("../../cpu/cpu{}", cpu));
  }
}

void add_cpuinfo(Tree& root, const Machine& machine) {
  const auto apu = std::ranges::find_if(
      machine.cards, [](const auto& card) { return is_integrated(*card) && !card->passthrough; });
  if (machine.mirrors_host && apu == machine.cards.end()) return;
  std::map<uint64_t, uint32_t> apic_ids = assign_apic_ids(machine);
  std::vector<std::string> lines;
  uint64_t cpu = 0;
  for (const std::string_view line : split_string(machine.host_facts->cpuinfo, '\n')) {
    const size_t colon = line.find(':');
    if (line.starts_with("processor"))
      cpu = parse_number(trim_whitespace(line.substr(colon + 1))).value_or(0);
    const bool is_id = line.starts_with("apicid") || line.starts_with("initial apicid");
    if (is_id && !machine.mirrors_host) {
      lines.push_back(std::format("{}: {}", line.substr(0, colon), apic_ids[cpu]));
    } else if (line.starts_with("model name") && apu != machine.cards.end()) {
      lines.push_back(format_apu_model_name(line, **apu));
    } else {
      lines.emplace_back(line);
    }
  }
  root.add_host_directory("proc").add_file("cpuinfo", format_list(lines, "\n"));
}

}  // namespace kfdsim
