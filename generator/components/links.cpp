#include "generator/components/links.h"

#include <algorithm>
#include <queue>
#include <unordered_map>

#include "common/text.h"
#include "generator/components/expression.h"

namespace kfdsim {
namespace {

using enum ComponentType;

constexpr size_t kMaxVariables = 8;

std::span<const Value> get_link_definitions(const Value& config) {
  const Value* topology = config.find_member(key::topology);
  return topology != nullptr ? topology->get_list(key::links) : std::span<const Value>();
}

// Validates the ranges. The result saturates at kMaxLinks + 1.
uint64_t count_combinations(const Value& definition) {
  const std::span<const Value> ranges = definition.get_list(key::for_ranges);
  if (ranges.size() > kMaxVariables) {
    throw_error_at(definition.get_location(key::for_ranges), "more ranges than the limit of {}",
                   kMaxVariables);
  }
  std::vector<std::string> names;
  uint64_t count = 1;
  for (const Value& range : ranges) {
    const std::string name = range.get_text(key::var_name);
    if (!is_identifier(name) || std::ranges::count(names, name) != 0) {
      throw_error_at(range.get_location(key::var_name),
                     "each range needs a unique identifier, such as i or j");
    }
    if (!range.has_key(key::end) || range[key::end] < range.get_number_or_zero(key::start)) {
      throw_error_at(range.get_location(key::end),
                     "give the exclusive end of the range, at least {}",
                     range.get_number_or_zero(key::start));
    }
    names.push_back(name);
    count = std::min<uint64_t>(count * (range[key::end] - range.get_number_or_zero(key::start)),
                               kMaxLinks + 1);
  }
  return count;
}

std::pair<std::string, std::string> parse_link_ends(const Value& definition) {
  const std::string pattern = definition.get_text(key::pattern);
  const std::string source = definition.get_text(key::src);
  const std::string destination = definition.get_text(key::dst);
  if (pattern.empty() && !source.empty() && !destination.empty()) return {source, destination};
  const size_t arrow = pattern.find("->");
  if (arrow == pattern.npos || !source.empty() || !destination.empty()) {
    throw_error_at(definition.get_location(key::pattern),
                   "give either a pattern such as 'xcd[i].l2.req -> vram.cpl_[i]', or src and dst");
  }
  return {pattern.substr(0, arrow), pattern.substr(arrow + 2)};
}

// xcd[i+1] is xcd3 where i is 2.
std::string substitute_variables(std::string_view text, std::span<const Variable> variables,
                                 const Location& where) {
  std::string name;
  for (size_t open = 0; (open = text.find('[')) != text.npos;) {
    const size_t close = text.find(']', open);
    if (close == text.npos) throw_error_at(where, "'{}' lacks its ']'", text.substr(open));
    name += text.substr(0, open);
    name += std::to_string(
        evaluate_expression(text.substr(open + 1, close - open - 1), variables, where));
    text.remove_prefix(close + 1);
  }
  name += text;
  check_length(name, where);
  return name;
}

class LinkExpander {
 public:
  explicit LinkExpander(const std::vector<Component>& components) : components_(components) {
    for (size_t i = 1; i < components.size(); ++i) by_path_.emplace(components[i].path, i);
  }

  void expand_definition(const Value& definition, std::vector<ComponentLink>& links) const {
    for (const TextKey key : {key::pattern, key::src, key::dst, key::where_expr})
      check_length(definition.get_text(key), definition.get_location(key));
    const auto [from, to] = parse_link_ends(definition);
    const std::string condition(trim_whitespace(definition.get_text(key::where_expr)));
    const Location condition_at = definition.get_location(key::where_expr);
    const Location where =
        definition.get_location(definition.has_key(key::pattern) ? key::pattern : key::src);
    const std::span<const Value> ranges = definition.get_list(key::for_ranges);
    std::vector<Variable> variables;
    for (const Value& range : ranges) variables.push_back({range.find_member(key::var_name)->text});
    const uint64_t combinations = count_combinations(definition);
    for (uint64_t combination = 0; combination < combinations; ++combination) {
      uint64_t rest = combination;
      for (size_t i = ranges.size(); i-- > 0;) {
        const uint64_t length = ranges[i][key::end] - ranges[i].get_number_or_zero(key::start);
        variables[i].value = ranges[i].get_number_or_zero(key::start) + rest % length;
        rest /= length;
      }
      if (!condition.empty() && evaluate_expression(condition, variables, condition_at) == 0)
        continue;
      links.push_back({find_end(substitute_variables(trim_whitespace(from), variables, where)),
                       find_end(substitute_variables(trim_whitespace(to), variables, where)),
                       static_cast<uint32_t>(definition.find_number(key::latency).value_or(1)),
                       static_cast<uint32_t>(definition.find_number(key::weight).value_or(1)),
                       &definition});
    }
  }

 private:
  // The longest prefix of `name` that is a component path selects the component; the remainder is
  // the port.
  LinkEnd find_end(std::string name) const {
    LinkEnd end = {std::move(name)};
    if (components_.empty()) return end;
    std::string_view rest = end.name;
    const std::string_view first = rest.substr(0, rest.find('.'));
    if (first == components_[0].name && !by_path_.contains(first)) {
      rest.remove_prefix(std::min(first.size() + 1, rest.size()));
    }
    size_t owner = 0;
    std::string_view port = rest;
    for (size_t length = 0; length < rest.size(); ++length) {
      length = std::min(rest.find('.', length), rest.size());
      const auto found = by_path_.find(rest.substr(0, length));
      if (found == by_path_.end()) break;
      owner = found->second;
      port = rest.substr(std::min(length + 1, rest.size()));
    }
    for (const Value& declared : components_[owner].definition->get_list(key::ports)) {
      if (declared.find_member(key::name)->text == port) end.port = &declared;
    }
    const bool names_component = port.empty() && !end.name.empty();
    if (end.port != nullptr || names_component || has_port(components_[owner].type, port))
      end.component = owner;
    return end;
  }

  // Container types have no implicit ports. An I/O die also has the ports of its cache.
  static bool has_port(ComponentType type, std::string_view port) {
    if (type == iod && port.starts_with("msc.")) port.remove_prefix(4);
    return type >= iod && is_identifier(port);
  }

  const std::vector<Component>& components_;
  std::unordered_map<std::string_view, size_t> by_path_;
};

// Dijkstra's algorithm from every component whose type is in `sources`. Links are reversed unless
// `is_forward`.
Latencies find_shortest_paths(const std::vector<Component>& components,
                              const std::vector<ComponentLink>& links,
                              std::initializer_list<ComponentType> sources, bool is_forward) {
  std::vector<std::vector<std::pair<size_t, uint32_t>>> neighbours(components.size());
  for (const ComponentLink& link : links) {
    if (link.is_dangling()) continue;
    neighbours[*(is_forward ? link.from : link.to).component].emplace_back(
        *(is_forward ? link.to : link.from).component, link.latency_ticks);
  }
  const auto is_source = [&](size_t i) { return std::ranges::count(sources, components[i].type); };
  using Arrival = std::pair<uint64_t, size_t>;
  std::priority_queue<Arrival, std::vector<Arrival>, std::greater<>> arrivals;
  for (size_t i = 0; i < components.size(); ++i) {
    if (is_source(i)) arrivals.emplace(0, i);
  }
  Latencies latencies(components.size());
  while (!arrivals.empty()) {
    const auto [ticks, index] = arrivals.top();
    arrivals.pop();
    if (latencies[index]) continue;
    latencies[index] = ticks;
    const ComponentType type = components[index].type;
    if (!is_source(index) && (type == compute_unit || type == command_processor)) continue;
    for (const auto& [next, latency] : neighbours[index]) arrivals.emplace(ticks + latency, next);
  }
  return latencies;
}

}  // namespace

std::vector<ComponentLink> expand_links(const Value& config,
                                        const std::vector<Component>& components) {
  uint64_t total = 0;
  for (const Value& definition : get_link_definitions(config)) {
    total += count_combinations(definition);
    if (total > kMaxLinks) {
      throw_error_at(definition.get_location(key::for_ranges), "more links than the limit of {}",
                     kMaxLinks);
    }
  }
  const LinkExpander expander(components);
  std::vector<ComponentLink> links;
  for (const Value& definition : get_link_definitions(config))
    expander.expand_definition(definition, links);
  return links;
}

Latencies compute_dispatch_latencies(const std::vector<Component>& components,
                                     const std::vector<ComponentLink>& links) {
  return find_shortest_paths(components, links, {command_processor}, true);
}

Latencies compute_memory_latencies(const std::vector<Component>& components,
                                   const std::vector<ComponentLink>& links) {
  Latencies latencies = find_shortest_paths(components, links, {gpu_memory}, false);
  for (const Latencies& nearer :
       {find_shortest_paths(components, links, {iod, memory_side_cache}, false),
        find_shortest_paths(components, links, {l2_cache}, false)}) {
    for (size_t i = 0; i < latencies.size(); ++i) {
      if (!latencies[i]) latencies[i] = nearer[i];
    }
  }
  return latencies;
}

}  // namespace kfdsim
