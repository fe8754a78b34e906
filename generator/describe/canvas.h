// An SVG document whose size grows to fit its elements.
#pragma once

#include <string>
#include <string_view>

#include "generator/config/value.h"

namespace kfdsim {

class Canvas {
 public:
  static constexpr int kMargin = 20;

  // `style` is a class of the style sheet in canvas.cpp.
  void draw_text(int x, int y, std::string_view style, std::string_view content);
  // A viewer shows `tooltip` on hover.
  void draw_box(int center_x, int top, int width, int height, std::string_view style,
                std::string_view tooltip = "");
  void draw_line(int from_x, int from_y, int to_x, int to_y, std::string_view style, double width);
  // A curve between two points at height `y` whose apex is `depth` below them.
  void draw_arc(int from, int to, int y, int depth, std::string_view style, uint32_t width);
  // Draws a line of text below all existing elements.
  void draw_caption(std::string_view style, std::string_view content);

  int get_bottom() const { return bottom_; }
  std::string to_svg() const;

 private:
  std::string body_;
  int right_ = 0;
  int bottom_ = 0;
};

// Draws the config's topology, if it has one, below the existing elements.
void draw_components(Canvas& canvas, const Value& config);

}  // namespace kfdsim
