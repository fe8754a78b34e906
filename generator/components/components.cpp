#include "generator/components/components.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "common/text.h"
#include "generator/components/expression.h"
#include "generator/config/scalar.h"

namespace kfdsim {
namespace {

using enum ComponentType;

// In ComponentType's order.
constexpr std::string_view kTypeNames[] = {"composite",         "soc",      "xcd",
                                           "shader_engine",     "iod",      "compute_unit",
                                           "command_processor", "l2_cache", "memory_side_cache",
                                           "gpu_memory"};

// The table below vm.gpu.xcd that holds the settings of a type, if it has any.
std::optional<KeyPath> find_settings_path(ComponentType type) {
  constexpr KeyPath kXcd = key::vm / key::gpu / key::xcd;
  if (type == compute_unit) return kXcd / key::shader_engine / key::compute_unit;
  if (type == command_processor) return kXcd / key::command_processor;
  return std::nullopt;
}

ComponentType parse_component_type(const Value& definition) {
  const std::string name = to_lower(trim_whitespace(definition.get_text(key::type)));
  const auto* found = std::ranges::find(kTypeNames, name.empty() ? "composite" : name);
  if (found == std::end(kTypeNames)) {
    throw_error_at(definition.get_location(key::type), "'{}' is not one of {}", name,
                   format_list(kTypeNames, ", "));
  }
  return static_cast<ComponentType>(found - kTypeNames);
}

std::shared_ptr<const Value> read_settings(const Value& definition, ComponentType type) {
  const auto path = find_settings_path(type);
  if (!path) return nullptr;
  const Table* table = get_config_field(*path).table;
  Value settings = Value::make_table(*table);
  for (const Value& entry : definition.get_list(key::config)) {
    const Field* field = table->find_field(entry.get_text(key::key));
    if (field == nullptr) continue;
    if (const Value* earlier = settings.find_member(field->key)) {
      throw_error_at(entry.get_location(key::key), "{} is already given on line {}; keep one",
                     field->name, earlier->origin.line);
    }
    settings.put_member(parse_scalar(*field, entry.get_text(key::value), entry.origin));
  }
  return std::make_shared<const Value>(std::move(settings));
}

void check_ports(const Value& definition) {
  constexpr size_t kMaxPorts = 1024;
  if (definition.get_list(key::ports).size() > kMaxPorts) {
    throw_error_at(definition.get_location(key::ports), "more ports than the limit of {}",
                   kMaxPorts);
  }
  for (const Value& port : definition.get_list(key::ports)) {
    const std::string direction = port.get_text(key::direction);
    if (port.get_text(key::name).empty())
      throw_error_at(port.get_location(key::name), "missing; name the port");
    if (port.has_key(key::direction) && direction != "in" && direction != "out") {
      throw_error_at(port.get_location(key::direction), "'{}' is neither in nor out", direction);
    }
  }
}

// xcd[0:2] is xcd0 and xcd1.
std::vector<std::string> expand_name(const Value& definition) {
  const Location where = definition.get_location(key::name);
  const std::string text(trim_whitespace(definition.get_text(key::name)));
  check_length(text, where);
  if (text.empty()) throw_error_at(where, "missing; give one such as l2 or xcd[0:8]");
  const size_t open = text.find('[');
  const size_t colon = text.find(':', open);
  const size_t close = text.find(']', colon);
  const std::string prefix = text.substr(0, open);
  const std::string suffix = close == text.npos ? "" : text.substr(close + 1);
  if ((open != text.npos && close == text.npos) ||
      (prefix + suffix).find_first_of("[].") != text.npos) {
    throw_error_at(where, "'{}' is neither a name without dots nor a range such as xcd[0:8]", text);
  }
  if (open == text.npos) return {text};
  const int64_t first = evaluate_expression(text.substr(open + 1, colon - open - 1), {}, where);
  const int64_t end = evaluate_expression(text.substr(colon + 1, close - colon - 1), {}, where);
  if (first < 0 || end <= first) {
    throw_error_at(
        where, "'{}' is an empty or negative range; the end is exclusive, so [0:1] has one element",
        text);
  }
  if (static_cast<size_t>(end - first) > kMaxComponents) {
    throw_error_at(where, "more components than the limit of {}", kMaxComponents);
  }
  std::vector<std::string> names;
  for (int64_t i = first; i < end; ++i) names.push_back(std::format("{}{}{}", prefix, i, suffix));
  return names;
}

class ComponentExpander {
 public:
  std::vector<Component> expand_root(const Value& root) && {
    const auto names =
        root.has_key(key::name) ? expand_name(root) : std::vector<std::string>{"soc"};
    if (names.size() != 1) {
      throw_error_at(root.get_location(key::name),
                     "the root is one GPU; vm.gpu.num_gpus repeats it");
    }
    add_component(root, names[0], "", 0);
    return std::move(components_);
  }

 private:
  void add_component(const Value& definition, const std::string& name, const std::string& path,
                     size_t parent) {
    if (components_.size() == kMaxComponents) {
      throw_error_at(definition.get_location(key::name), "more components than the limit of {}",
                     kMaxComponents);
    }
    const size_t index = components_.size();
    const auto [first_instance, is_first] = first_of_.emplace(&definition, index);
    Component component =
        is_first ? Component{.definition = &definition} : components_[first_instance->second];
    if (is_first) {
      component.type = parse_component_type(definition);
      component.settings = read_settings(definition, component.type);
      check_ports(definition);
    }
    component.name = name;
    component.path = path;
    component.parent = parent;
    components_.push_back(std::move(component));
    std::set<std::string> siblings;
    for (const Value& child : definition.get_list(key::children)) {
      for (const std::string& child_name : expand_name(child)) {
        const std::string child_path = std::format("{}{}{}", path, index ? "." : "", child_name);
        check_length(child_path, child.get_location(key::name));
        if (!siblings.insert(child_name).second) {
          throw_error_at(child.get_location(key::name), "duplicate component name {}; rename one",
                         child_path);
        }
        add_component(child, child_name, child_path, index);
      }
    }
  }

  std::vector<Component> components_;
  // The first component of each definition, so that a definition is parsed only once.
  std::map<const Value*, size_t> first_of_;
};

size_t find_enclosing_component(const std::vector<Component>& components, size_t index,
                                ComponentType type) {
  while (index != 0 && components[index].type != type) index = components[index].parent;
  return index;
}

}  // namespace

std::string_view get_component_type_name(ComponentType type) {
  return kTypeNames[static_cast<size_t>(type)];
}

void check_length(std::string_view text, const Location& where) {
  if (text.size() <= kMaxTopologyText) return;
  throw_error_at(where, "'{}...' is longer than the limit of {} characters", text.substr(0, 24),
                 kMaxTopologyText);
}

std::vector<Component> expand_components(const Value& config) {
  const Value* root = config.find_path(key::topology / key::root);
  return root != nullptr ? ComponentExpander().expand_root(*root) : std::vector<Component>();
}

std::vector<std::string> find_unknown_setting_keys(const std::vector<Component>& components) {
  std::set<const Value*> seen;
  std::set<std::string> keys;
  for (const Component& component : components) {
    if (!seen.insert(component.definition).second) continue;
    for (const Value& entry : component.definition->get_list(key::config)) {
      const std::string key = entry.get_text(key::key);
      if (!component.settings || component.settings->table->find_field(key) == nullptr)
        keys.insert(key);
    }
  }
  return {keys.begin(), keys.end()};
}

const Value* find_component_setting(const Component* component, ComponentType type,
                                    const Value& config, NumberKey key) {
  const Value* own = component != nullptr ? component->settings.get() : nullptr;
  for (const Value* settings : {own, config.find_path(find_settings_path(type).value())}) {
    const Value* value = settings != nullptr ? settings->find_member(key) : nullptr;
    if (value != nullptr && (value->number != 0 || !value->field->zero_is_unset)) return value;
  }
  return nullptr;
}

std::vector<CuPosition> locate_compute_units(const std::vector<Component>& components) {
  struct Numbered {
    uint32_t number;
    uint32_t members = 0;
  };
  std::map<size_t, Numbered> dies;
  std::map<std::pair<size_t, size_t>, Numbered> engines;
  std::vector<CuPosition> cus;
  for (size_t i = 0; i < components.size(); ++i) {
    if (components[i].type != compute_unit) continue;
    const size_t die_component = find_enclosing_component(components, i, xcd);
    Numbered& die =
        dies.try_emplace(die_component, Numbered{static_cast<uint32_t>(dies.size())}).first->second;
    const auto [engine, is_new] =
        engines.try_emplace({die_component, find_enclosing_component(components, i, shader_engine)},
                            Numbered{die.members});
    die.members += is_new ? 1 : 0;
    cus.push_back({i, die.number, engine->second.number, engine->second.members++});
  }
  return cus;
}

}  // namespace kfdsim
