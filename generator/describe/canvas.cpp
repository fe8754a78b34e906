#include "generator/describe/canvas.h"

#include <algorithm>
#include <format>

#include "common/markup.h"

namespace kfdsim {
namespace {

constexpr std::string_view kStyle =
    "text{font:12px sans-serif;text-anchor:middle;fill:#222}.name{font-weight:bold}"
    ".title{font-size:16px;text-anchor:start}.legend{text-anchor:start;fill:#555}"
    ".small{font-size:10px}.label{font-size:10px;text-anchor:start}"
    "rect{stroke:#555}.cpu{fill:#dbe9f6}.card{fill:#fbeee6}.node{fill:#f3c5a8}.hidden{fill:#ddd}"
    ".group{fill:#c96;fill-opacity:.1}.memory{fill:#d9ead3}"
    "path{fill:none;stroke:#36a}.xgmi{stroke:#c33}.socket{stroke:#555}"
    ".link{stroke-opacity:.35}.dangling{stroke:#c33;stroke-dasharray:3 2}";

// An estimate, because the viewer chooses the font.
int estimate_text_width(std::string_view content, std::string_view style) {
  return static_cast<int>(content.size()) * (style == "title" ? 9 : 7);
}

}  // namespace

void Canvas::draw_text(int x, int y, std::string_view style, std::string_view content) {
  body_ += std::format("<text x=\"{}\" y=\"{}\" class=\"{}\">{}</text>\n", x, y, style,
                       escape_xml(content));
  if (style == "title" || style == "legend")
    right_ = std::max(right_, x + estimate_text_width(content, style));
  bottom_ = std::max(bottom_, y);
}

void Canvas::draw_box(int center_x, int top, int width, int height, std::string_view style,
                      std::string_view tooltip) {
  body_ += std::format(R"(<rect x="{}" y="{}" width="{}" height="{}" rx="4" class="{}")",
                       center_x - width / 2, top, width, height, style);
  body_ +=
      tooltip.empty() ? "/>\n" : std::format("><title>{}</title></rect>\n", escape_xml(tooltip));
  right_ = std::max(right_, center_x + width / 2);
  bottom_ = std::max(bottom_, top + height);
}

void Canvas::draw_line(int from_x, int from_y, int to_x, int to_y, std::string_view style,
                       double width) {
  body_ += std::format("<path d=\"M{} {}L{} {}\" class=\"{}\" stroke-width=\"{:.2g}\"/>\n", from_x,
                       from_y, to_x, to_y, style, width);
}

void Canvas::draw_arc(int from, int to, int y, int depth, std::string_view style, uint32_t width) {
  body_ +=
      std::format("<path d=\"M{0} {2}Q{3} {4} {1} {2}\" class=\"{5}\" stroke-width=\"{6}\"/>\n",
                  from, to, y, (from + to) / 2, y + 2 * depth, style, width);
  bottom_ = std::max(bottom_, y + depth);
}

void Canvas::draw_caption(std::string_view style, std::string_view content) {
  draw_text(kMargin, bottom_ + (style == "title" ? 40 : 22), style, content);
}

std::string Canvas::to_svg() const {
  return std::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {0} {1}\" width=\"{0}\" "
      "height=\"{1}\">\n<style>{2}</style>\n"
      "<rect width=\"100%\" height=\"100%\" fill=\"white\" style=\"stroke:none\"/>\n{3}</svg>\n",
      right_ + kMargin, bottom_ + kMargin, kStyle, body_);
}

}  // namespace kfdsim
