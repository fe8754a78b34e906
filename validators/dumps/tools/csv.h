// A tool's CSV output, also after a spreadsheet or a data frame has saved it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kfdsim {

// "Node Id" and "Node_Id" are both node_id.
std::string normalize_column_name(std::string_view name);

struct CsvHeader {
  // Empty unless `line` has several columns, and one of them is `required_column`.
  static std::optional<CsvHeader> parse_line(std::string_view line,
                                             std::string_view required_column);

  // The trimmed cells of a row, with "2.0" as "2".
  std::vector<std::string> split_row(std::string_view line) const;
  // Empty if the header or the row lacks the column.
  std::string get_cell(const std::vector<std::string>& cells, std::string_view column) const;

  std::vector<std::string> columns;  // normalized
  char separator = ',';
};

}  // namespace kfdsim
