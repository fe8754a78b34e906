#include "validators/dumps/tools/csv.h"

#include <algorithm>

#include "common/text.h"

namespace kfdsim {

std::string normalize_column_name(std::string_view name) {
  return to_lower(format_list(split_tokens(name, " \t_"), "_"));
}

std::optional<CsvHeader> CsvHeader::parse_line(std::string_view line,
                                               std::string_view required_column) {
  // No column name contains a separator.
  const size_t first_separator = trim_whitespace(line).find_first_of(",;\t");
  if (first_separator == line.npos) return std::nullopt;
  CsvHeader header = {.separator = trim_whitespace(line)[first_separator]};
  for (const std::string& cell : header.split_row(line))
    header.columns.push_back(normalize_column_name(cell));
  if (!std::ranges::contains(header.columns, required_column)) return std::nullopt;
  return header;
}

std::vector<std::string> CsvHeader::split_row(std::string_view line) const {
  std::string record(line);
  std::ranges::replace(record, separator, ',');
  std::vector<std::string> cells = split_csv(record);
  for (std::string& cell : cells) {
    cell = trim_whitespace(cell);
    if (cell.ends_with(".0") && parse_number(cell.substr(0, cell.size() - 2)))
      cell.resize(cell.size() - 2);
  }
  return cells;
}

std::string CsvHeader::get_cell(const std::vector<std::string>& cells,
                                std::string_view column) const {
  const size_t index = std::ranges::find(columns, column) - columns.begin();
  return index < std::min(columns.size(), cells.size()) ? cells[index] : "";
}

}  // namespace kfdsim
