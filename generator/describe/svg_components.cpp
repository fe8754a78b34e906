// Draws a topology as nested boxes, with a line for each pair of linked components.

#include <algorithm>
#include <cmath>
#include <format>
#include <map>

#include "common/text.h"
#include "generator/components/links.h"
#include "generator/describe/canvas.h"

namespace kfdsim {
namespace {

constexpr int kGap = 6;
constexpr int kLabelHeight = 18;
constexpr int kCharacterWidth = 6;
constexpr size_t kMaxDanglingCaptions = 8;

// Relative to the parent while measuring, and absolute afterwards.
struct Frame {
  int x = 0, y = 0, width = 0, height = 0;

  int get_center_x() const { return x + width / 2; }
  int get_center_y() const { return y + height / 2; }
};

std::string_view get_component_style(ComponentType type) {
  if (type < ComponentType::iod) return "group";
  if (type == ComponentType::compute_unit) return "node";
  return type == ComponentType::command_processor ? "cpu" : "memory";
}

class ComponentDrawing {
 public:
  ComponentDrawing(Canvas& canvas, const std::vector<Component>& components)
      : canvas_(canvas),
        components_(components),
        children_(components.size()),
        frames_(components.size()) {
    for (size_t i = 1; i < components.size(); ++i) children_[components[i].parent].push_back(i);
    for (size_t i = components.size(); i-- > 0;) measure_frame(i);
    frames_[0].x = Canvas::kMargin;
    frames_[0].y = canvas.get_bottom() + 2 * kGap;
    for (size_t i = 1; i < components.size(); ++i) {
      frames_[i].x += frames_[components[i].parent].x;
      frames_[i].y += frames_[components[i].parent].y;
    }
  }

  // Links are drawn over containers and under leaf components, so that they cover no name.
  void draw_topology(const std::vector<ComponentLink>& links) {
    for (size_t i = 0; i < components_.size(); ++i) {
      if (!children_[i].empty()) draw_component_box(i);
    }
    std::map<std::pair<size_t, size_t>, uint32_t> weights;
    for (const ComponentLink& link : links) {
      if (link.is_dangling()) continue;
      uint32_t& weight = weights[std::minmax(*link.from.component, *link.to.component)];
      weight = std::max(weight, link.weight);
    }
    for (const auto& [ends, weight] : weights) {
      const Frame& from = frames_[ends.first];
      const Frame& to = frames_[ends.second];
      canvas_.draw_line(from.get_center_x(), from.get_center_y(), to.get_center_x(),
                        to.get_center_y(), "link", std::min(4.0, 0.4 * std::sqrt(weight + 1.0)));
    }
    for (size_t i = 0; i < components_.size(); ++i) {
      if (children_[i].empty()) draw_component_box(i);
    }
    draw_dangling_links(links);
  }

 private:
  // Lays the children out in rows that form roughly a square. Containers and leaves do not share a
  // row.
  void measure_frame(size_t index) {
    double area = 0;
    for (const size_t child : children_[index])
      area += 1.0 * (frames_[child].width + kGap) * (frames_[child].height + kGap);
    const double row_width = 1.3 * std::sqrt(area);
    Frame& frame = frames_[index];
    frame.width = kCharacterWidth * static_cast<int>(components_[index].name.size()) + 2 * kGap;
    frame.height = kLabelHeight;
    int x = kGap;
    int y = kLabelHeight;
    bool row_has_children = false;
    for (const size_t child : children_[index]) {
      Frame& inner = frames_[child];
      const bool has_children = !children_[child].empty();
      if (x > row_width || has_children != std::exchange(row_has_children, has_children)) {
        x = kGap;
        y = frame.height;
      }
      inner.x = x;
      inner.y = y;
      x += inner.width + kGap;
      frame.width = std::max(frame.width, x);
      frame.height = std::max(frame.height, y + inner.height + kGap);
    }
  }

  void draw_component_box(size_t index) {
    const Component& component = components_[index];
    const Frame& frame = frames_[index];
    std::string tooltip = std::format("{}: {}", index == 0 ? component.name : component.path,
                                      get_component_type_name(component.type));
    if (component.settings) {
      for (const Value& setting : component.settings->items)
        tooltip += std::format(", {} {}", setting.field->name, setting.number);
    }
    canvas_.draw_box(frame.get_center_x(), frame.y, frame.width, frame.height,
                     get_component_style(component.type), tooltip);
    canvas_.draw_text(frame.x + kGap, frame.y + 13, "label", component.name);
  }

  void draw_dangling_links(const std::vector<ComponentLink>& links) {
    size_t count = 0;
    for (const ComponentLink& link : links) {
      if (!link.is_dangling()) continue;
      if (const auto end = link.from.component ? link.from.component : link.to.component) {
        const Frame& frame = frames_[*end];
        const int right = frame.x + frame.width;
        canvas_.draw_line(right - kGap, frame.y + kGap, right + kGap, frame.y - kGap, "dangling",
                          2);
      }
      if (++count > kMaxDanglingCaptions) continue;
      canvas_.draw_caption("legend",
                           std::format("Dangling: {} -> {}", link.from.name, link.to.name));
    }
    if (count > kMaxDanglingCaptions) {
      canvas_.draw_caption("legend", std::format("{} more dangle.", count - kMaxDanglingCaptions));
    }
  }

  Canvas& canvas_;
  const std::vector<Component>& components_;
  std::vector<std::vector<size_t>> children_;
  std::vector<Frame> frames_;
};

}  // namespace

void draw_components(Canvas& canvas, const Value& config) {
  const std::vector<Component> components = expand_components(config);
  if (components.empty()) return;
  const std::vector<ComponentLink> links = expand_links(config, components);
  canvas.draw_caption(
      "title", std::format("Inside each GPU: {}, {}", format_count(components.size(), "component"),
                           format_count(links.size(), "link")));
  ComponentDrawing(canvas, components).draw_topology(links);
  canvas.draw_caption("legend", "Orange: CUs. Blue: command processors. Green: caches and memory.");
  canvas.draw_caption("legend",
                      "Lines: links, thicker for more weight. Red dashes: dangling ones.");
}

}  // namespace kfdsim
