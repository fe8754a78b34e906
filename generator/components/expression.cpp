#include "generator/components/expression.h"

#include <algorithm>
#include <cctype>
#include <format>

#include "common/text.h"

namespace kfdsim {
namespace {

// Small enough that no product of two values overflows.
constexpr int64_t kMaxExpressionValue = INT32_MAX;

struct Operator {
  std::string_view symbol;
  int precedence;
  int64_t (*apply)(int64_t, int64_t);
};

template <typename Function>
constexpr Operator make_operator(std::string_view symbol, int precedence) {
  return {symbol, precedence, [](int64_t a, int64_t b) -> int64_t { return Function()(a, b); }};
}

// A symbol precedes any symbol that is its prefix.
constexpr Operator kOperators[] = {
    make_operator<std::logical_or<>>("||", 1), make_operator<std::logical_and<>>("&&", 2),
    make_operator<std::equal_to<>>("==", 3),   make_operator<std::not_equal_to<>>("!=", 3),
    make_operator<std::less_equal<>>("<=", 4), make_operator<std::greater_equal<>>(">=", 4),
    make_operator<std::less<>>("<", 4),        make_operator<std::greater<>>(">", 4),
    make_operator<std::plus<>>("+", 5),        make_operator<std::minus<>>("-", 5),
    make_operator<std::multiplies<>>("*", 6),  make_operator<std::divides<>>("/", 6),
    make_operator<std::modulus<>>("%", 6)};

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

// `is_evaluated` is false in an operand that && or || short-circuits: it is parsed but not
// computed.
class Evaluator {
 public:
  Evaluator(std::string_view text, std::span<const Variable> variables, const Location& where)
      : text_(text), rest_(trim_whitespace(text)), variables_(variables), where_(where) {}

  int64_t evaluate_text() {
    const int64_t value = parse_expression(1, true);
    if (!rest_.empty()) throw_syntax_error("an operator, such as + or ==,");
    return value;
  }

 private:
  [[noreturn]] void throw_syntax_error(std::string_view what) const {
    throw_error_at(where_, "in '{}', expected {} {}", text_, what,
                   rest_.empty() ? "at the end" : std::format("before '{}'", rest_));
  }

  bool consume_token(std::string_view symbol) {
    if (!rest_.starts_with(symbol)) return false;
    rest_ = trim_whitespace(rest_.substr(symbol.size()));
    return true;
  }

  int64_t parse_expression(int lowest_precedence, bool is_evaluated) {
    int64_t left = parse_operand(is_evaluated);
    while (!rest_.empty()) {
      const Operator* next = std::ranges::find_if(
          kOperators, [&](const Operator& known) { return rest_.starts_with(known.symbol); });
      if (next == std::end(kOperators) || next->precedence < lowest_precedence) break;
      consume_token(next->symbol);
      const bool decided = next->symbol == (left != 0 ? "||" : "&&");
      const int64_t right = parse_expression(next->precedence + 1, is_evaluated && !decided);
      if (!is_evaluated) continue;
      if (right == 0 && (next->symbol == "/" || next->symbol == "%")) {
        throw_error_at(where_, "'{}' divides by zero; leave that case out with where_expr", text_);
      }
      left = check_bounds(next->apply(left, right));
    }
    return left;
  }

  int64_t check_bounds(int64_t value) const {
    if (value > kMaxExpressionValue || value < -kMaxExpressionValue) {
      throw_error_at(where_, "'{}' exceeds the limit of {}", text_, kMaxExpressionValue);
    }
    return value;
  }

  int64_t parse_operand(bool is_evaluated) {
    if (consume_token("-")) return -parse_operand(is_evaluated);
    if (consume_token("!")) return parse_operand(is_evaluated) == 0 ? 1 : 0;
    if (consume_token("(")) {
      const int64_t value = parse_expression(1, is_evaluated);
      if (!consume_token(")")) throw_syntax_error("')'");
      return value;
    }
    const std::string_view token(rest_.begin(), std::ranges::find_if_not(rest_, is_word_character));
    if (token.empty()) throw_syntax_error("a number or a variable");
    consume_token(token);
    const auto variable = std::ranges::find(variables_, token, &Variable::name);
    if (variable != variables_.end()) return check_bounds(variable->value);
    const auto number = parse_number(token);
    if (!number)
      throw_error_at(where_, "'{}' is neither a number nor a var_name of for_ranges", token);
    return check_bounds(std::min<uint64_t>(*number, INT64_MAX));
  }

  const std::string_view text_;
  std::string_view rest_;
  const std::span<const Variable> variables_;
  const Location& where_;
};

}  // namespace

int64_t evaluate_expression(std::string_view text, std::span<const Variable> variables,
                            const Location& where) {
  return Evaluator(text, variables, where).evaluate_text();
}

bool is_identifier(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') &&
         std::ranges::all_of(text, is_word_character);
}

}  // namespace kfdsim
