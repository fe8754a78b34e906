// Parses key=value settings into edits.
#include <algorithm>

#include "common/text.h"
#include "generator/config/yaml.h"
#include "generator/load/edit.h"

namespace kfdsim {
namespace {

// Completes `edit` from `path`, which is relative to a table of type `table`.
void parse_assignment(Edit& edit, const Table& table, std::string_view path, std::string_view text,
                      const Origin& origin) {
  const std::string_view step = path.substr(0, path.find('.'));
  const std::string_view rest = path.substr(std::min(step.size() + 1, path.size()));
  const std::string_view name = step.substr(0, step.find('['));
  const bool has_index = name != step;
  const Location where = {origin.file, 0, std::string(name)};
  const Field* field = table.find_field(name);
  if (field == nullptr) throw_unknown_key(table, where);
  if (field->key == key::extends || field->key == key::count) {
    throw_error_at(where,
                   "cannot be changed by a setting; use 'gpus[]={{extends: mi210}}' or --gpus");
  }
  if (!rest.empty() && (field->table == nullptr || (field->list && !has_index))) {
    throw_error_at(where, "{}",
                   field->list ? "is a list; select an element, as in gpus[0]" : "has no keys");
  }
  edit.path.push_back({field->key});
  if (has_index) {
    if (!field->list || !step.ends_with(']')) throw_error_at(where, "is not a list");
    const std::string_view digits = step.substr(name.size() + 1, step.size() - name.size() - 2);
    const std::optional<uint64_t> index = parse_number(digits);
    const bool appends = digits.empty() && rest.empty();
    if (!appends && (!index || *index >= Edit::kEveryCard)) {
      throw_error_at(where, "'{}' is not a list index, such as 0", digits);
    }
    edit.path.back().index = appends ? Edit::kAppend : *index;
  }
  if (!rest.empty()) return parse_assignment(edit, *field->table, rest, text, origin);
  edit.value = read_yaml_value(*field, has_index, text, origin);
}

// Removes from `path` any prefix that selects every card, and returns the steps that are implied
// before the remaining path.
std::vector<Edit::Step> extract_implied_steps(std::string_view& path) {
  bool has_card_prefix = false;
  for (const std::string_view prefix : {"vm.gpu.device.", "gpu.device.", "device.", "gpus[*]."}) {
    if (!path.starts_with(prefix)) continue;
    path.remove_prefix(prefix.size());
    has_card_prefix = true;
  }
  if (path == key::num_gpus.get_name()) return {{key::vm}, {key::gpu}};
  const std::string_view first = path.substr(0, path.find_first_of(".["));
  if (!has_card_prefix && get_config_table().find_field(first) != nullptr) return {};
  if (!has_card_prefix && get_device_table().find_field(first) == nullptr) {
    for (const TableKey group : {key::driver, key::host}) {
      if (get_config_field(group).table->find_field(first) != nullptr) return {{group}};
    }
  }
  return {{key::gpus, Edit::kEveryCard}};
}

}  // namespace

Edit parse_setting(const std::string& setting) {
  constexpr size_t kMaxQuotedLength = 80;
  const Origin origin = {OriginKind::setting, "'" + setting.substr(0, kMaxQuotedLength) + "'"};
  const size_t equals = setting.find('=');
  if (equals == std::string::npos) throw_error_at({origin.file}, "a setting is written key=value");
  std::string_view path = trim_whitespace(std::string_view(setting).substr(0, equals));
  Edit edit = {extract_implied_steps(path)};
  const Table* table = &get_config_table();
  for (const Edit::Step& step : edit.path) table = table->get_field(step.key).table;
  parse_assignment(edit, *table, path, std::string_view(setting).substr(equals + 1), origin);
  return edit;
}

std::vector<Edit> parse_settings(std::span<const std::string> settings) {
  std::vector<Edit> edits;
  edits.reserve(settings.size());
  for (const std::string& setting : settings) edits.push_back(parse_setting(setting));
  return edits;
}

}  // namespace kfdsim
