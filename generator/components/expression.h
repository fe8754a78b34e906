// The integer arithmetic of link patterns.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "common/error.h"

namespace kfdsim {

struct Variable {
  std::string_view name;
  int64_t value = 0;
};

// Supports C's + - * / % == != < <= > >= && || ! and parentheses. The recursion depth is bounded
// only by the length of `text`.
int64_t evaluate_expression(std::string_view text, std::span<const Variable> variables,
                            const Location& where);

bool is_identifier(std::string_view text);

}  // namespace kfdsim
