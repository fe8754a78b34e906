// CPU nodes in a row, their cards below them, and xGMI links as arcs below the cards.

#include <format>

#include "common/text.h"
#include "generator/config/scalar.h"
#include "generator/describe/canvas.h"
#include "generator/describe/describe.h"
#include "generator/machine/placement.h"

namespace kfdsim {
namespace {

constexpr int kPitch = 170;
constexpr int kBoxWidth = 156;
constexpr int kCpuTop = 80;
constexpr int kCpuHeight = 48;
constexpr int kCardTop = 190;
constexpr int kCardHeight = 138;
constexpr int kMaxArcDepth = 130;

// Truncates `name` to fit a card's box, at a UTF-8 character boundary.
std::string_view truncate_name(std::string_view name) {
  size_t length = 22;
  while (length < name.size() && length > 0 && (name[length] & 0xc0) == 0x80) --length;
  return name.substr(0, length);
}

class Drawing {
 public:
  Drawing(Canvas& canvas, const Machine& machine)
      : canvas_(canvas), machine_(machine), card_x_(machine.cards.size()) {
    int next = Canvas::kMargin;
    for (uint32_t cpu = 0; cpu < machine.host->cpu_nodes.size(); ++cpu) {
      const int left = next;
      for (size_t i = 0; i < machine.cards.size(); ++i) {
        if (machine.cards[i]->numa_node != cpu || machine.cards[i]->unplugged) continue;
        card_x_[i] = next + kBoxWidth / 2;
        next += kPitch;
      }
      next = std::max(next, left + kPitch);
      cpu_x_.push_back((left + next - kPitch + kBoxWidth) / 2);
    }
  }

  void draw_machine() {
    canvas_.draw_text(Canvas::kMargin, 28, "title",
                      machine_.description.empty() ? format_count(machine_.cards.size(), "card")
                                                   : machine_.description);
    for (size_t cpu = 0; cpu < cpu_x_.size(); ++cpu) draw_cpu(cpu);
    for (size_t card = 0; card < card_x_.size(); ++card) {
      if (!machine_.cards[card]->unplugged) draw_card(card);
    }
    canvas_.draw_caption("legend",
                         "Blue: PCIe. Red: xGMI, thicker for more links. Small boxes: KFD nodes.");
  }

 private:
  void draw_cpu(size_t cpu) {
    const fb::CpuNodeT& node = *machine_.host->cpu_nodes[cpu];
    for (size_t other = 0; other < cpu; ++other) {
      canvas_.draw_arc(cpu_x_[other], cpu_x_[cpu], kCpuTop,
                       -std::min(36, 16 + 6 * static_cast<int>(cpu - other)), "socket", 1);
    }
    canvas_.draw_box(cpu_x_[cpu], kCpuTop, kBoxWidth, kCpuHeight, "cpu");
    canvas_.draw_text(cpu_x_[cpu], kCpuTop + 20, "name", std::format("CPU node {}", cpu));
    canvas_.draw_text(cpu_x_[cpu], kCpuTop + 38, "",
                      std::format("{}, {}", format_count(node.cores, "CPU"),
                                  format_rounded_size(node.memory_size)));
  }

  void draw_card(size_t index) {
    const Card& card = *machine_.cards[index];
    const int x = card_x_[index];
    canvas_.draw_line(cpu_x_[card.numa_node], kCpuTop + kCpuHeight, x, kCardTop,
                      card.xgmi_to_cpu ? "xgmi" : "pcie", 1.5);
    canvas_.draw_box(x, kCardTop, kBoxWidth, kCardHeight, "card");
    const std::string_view name = card.marketing_name;
    canvas_.draw_text(x, kCardTop + 20, "name",
                      truncate_name(name.substr(name.starts_with("AMD ") ? 4 : 0)));
    canvas_.draw_text(x, kCardTop + 38, "",
                      std::format("{}, {}", format_gfx_name(card.gfx_target_version),
                                  format_count(card.simd_count / card.simd_per_cu, "CU")));
    const std::string modes =
        to_upper(std::format(", {} {}", EnumNameComputePartition(card.compute_partition),
                             EnumNameMemoryPartition(card.memory_partition)));
    canvas_.draw_text(x, kCardTop + 54, "",
                      format_rounded_size(card.local_mem_size) + (card.num_xcc > 1 ? modes : ""));
    canvas_.draw_text(x, kCardTop + 70, "",
                      std::format("{} card{}", card.pci_address, card.drm_card));
    draw_nodes(index);
    for (size_t other = 0; other < index; ++other) {
      const Card& peer = *machine_.cards[other];
      if (card.hive_id == 0 || card.hive_id != peer.hive_id || peer.unplugged ||
          count_xgmi_links(card, peer) == 0)
        continue;
      const int depth = std::min(kMaxArcDepth, std::abs(x - card_x_[other]) / 10);
      canvas_.draw_arc(card_x_[other], x, kCardTop + kCardHeight, depth, "xgmi",
                       count_xgmi_links(card, peer));
    }
  }

  void draw_nodes(size_t card) {
    std::vector<const GpuNode*> nodes;
    for (const auto& node : machine_.nodes) {
      if (node->card == card) nodes.push_back(node.get());
    }
    const int count = static_cast<int>(nodes.size());
    const int columns = count > 4 ? (count + 1) / 2 : count;
    for (int i = 0; i < count; ++i) {
      const int pitch = (kBoxWidth - 12) / columns;
      const int x = card_x_[card] + pitch * (2 * (i % columns) - columns + 1) / 2;
      const int y = kCardTop + 82 + 26 * (i / columns);
      canvas_.draw_box(x, y, pitch - 4, 22, nodes[i]->visible ? "node" : "hidden");
      canvas_.draw_text(x, y + 15, "small",
                        std::format("{}{}", columns <= 2 ? "node " : "", nodes[i]->node_id));
    }
  }

  Canvas& canvas_;
  const Machine& machine_;
  std::vector<int> card_x_;
  std::vector<int> cpu_x_;
};

}  // namespace

std::string draw_svg(const Machine& machine, const Value& resolved) {
  Canvas canvas;
  Drawing(canvas, machine).draw_machine();
  draw_components(canvas, resolved);
  return canvas.to_svg();
}

}  // namespace kfdsim
