// Runs the examples of the README and of each page in docs/, in order and in a sandbox.
//
// A `sh` block must succeed. A `console` block must print what it shows after its `$ ` lines. A
// `yaml` block must be a valid config, unless its first line is a comment with a file name, under
// which it is saved. A line `<!-- not run: REASON -->` before a block excludes it.
#include <algorithm>
#include <filesystem>
#include <format>
#include <set>

#include "common/files.h"
#include "common/text.h"
#include "tests/support/sandbox.h"

namespace kfdsim::test {
namespace {

struct Block {
  std::string language;
  std::string text;
};

std::vector<Block> parse_blocks(std::string_view page) {
  std::vector<Block> blocks;
  std::string_view previous;
  bool inside = false;
  for (const std::string_view line : split_string(page, '\n')) {
    if (line.starts_with("```")) {
      inside = !inside;
      const bool is_excluded = previous.starts_with("<!-- not run: ");
      if (inside) blocks.push_back({is_excluded ? "" : std::string(line.substr(3))});
    } else if (inside) {
      blocks.back().text.append(line).push_back('\n');
    }
    previous = line;
  }
  return blocks;
}

std::string to_script(const Block& block) {
  const auto saved = [&](std::string_view name) {
    return std::format("cat > {} <<'BLOCK'\n{}BLOCK\n", name, block.text);
  };
  if (block.language == "sh") return block.text;
  if (block.language == "console") {
    return saved("shown") + "{ sed -n 's/^\\$ //p' shown | bash 2>&1 || true; } > printed\n" +
           "grep -v '^\\$ ' shown | diff - printed\n";
  }
  if (block.language != "yaml") return "";
  const std::string_view first_line = split_string(block.text, '\n')[0];
  if (first_line.starts_with("# ") && first_line.ends_with(".yaml"))
    return saved(first_line.substr(2));
  return saved("example.yaml") + "kfdsim check example.yaml\n";
}

std::string build_page_script(std::string_view page) {
  std::string script;
  for (const Block& block : parse_blocks(page)) script += to_script(block);
  return script;
}

// The anchor of each heading, as GitHub derives it.
std::set<std::string> list_anchors(std::string_view page) {
  std::set<std::string> anchors;
  bool is_in_block = false;
  for (const std::string_view line : split_string(page, '\n')) {
    is_in_block ^= line.starts_with("```");
    if (is_in_block || !line.starts_with('#')) continue;
    std::string anchor = to_lower(trim_whitespace(line.substr(line.find_first_not_of('#'))));
    std::ranges::replace(anchor, ' ', '-');
    std::erase_if(anchor,
                  [](unsigned char c) { return std::ispunct(c) != 0 && c != '-' && c != '_'; });
    anchors.insert(anchor);
  }
  return anchors;
}

std::vector<std::string> list_pages() {
  std::vector<std::string> paths = {"README.md"};
  for (const std::string& name : list_directory(KFDSIM_SOURCE_DIR "/docs")) {
    if (name.ends_with(".md")) paths.push_back("docs/" + name);
  }
  return paths;
}

std::vector<std::string> list_pages_with_examples() {
  std::vector<std::string> paths = list_pages();
  std::erase_if(paths, [](const std::string& path) {
    return build_page_script(read_file(KFDSIM_SOURCE_DIR "/" + path)).empty();
  });
  return paths;
}

std::string format_page_name(const testing::TestParamInfo<std::string>& page) {
  std::string name = std::filesystem::path(page.param).stem();
  std::ranges::replace(name, '-', '_');
  return name;
}

class Docs : public testing::TestWithParam<std::string> {
 protected:
  const std::filesystem::path path_ = KFDSIM_SOURCE_DIR "/" + GetParam();
  const std::string page_ = read_file(path_);
};
class DocsWithExamples : public Docs {};
INSTANTIATE_TEST_SUITE_P(Page, Docs, testing::ValuesIn(list_pages()), format_page_name);
INSTANTIATE_TEST_SUITE_P(Page, DocsWithExamples, testing::ValuesIn(list_pages_with_examples()),
                         format_page_name);

TEST_P(DocsWithExamples, ItsExamplesWork) {
  KFDSIM_REQUIRE(find_fuse_device_as_root());
  KFDSIM_REQUIRE(find_program("podman"));
  KFDSIM_REQUIRE(find_program("hipcc"));
  KFDSIM_REQUIRE(find_program("clang++-19"));
  KFDSIM_REQUIRE(find_program("llvm-mc-22"));
  KFDSIM_REQUIRE(find_conda_environment("rocm-6.3.3"));
  KFDSIM_REQUIRE(find_shared_path());
  const std::string script = std::format(
      "ROCM={} HARDWARE={}\n. $SOURCE/tests/cli/docs_environment.sh\n{}echo all ran",
      find_conda_environment("rocm-6.3.3"), find_shared_path("hardware"), build_page_script(page_));
  // The examples of `capture` need a host with a GPU.
  const ProcessResult result = run_sandboxed_script(script, "mi300x");
  EXPECT_TRUE(result.status == 0 && result.out.ends_with("all ran\n"))
      << result << "Fix the example, or put <!-- not run: REASON --> on the line before its block.";
}

TEST_P(Docs, ItsLinksLeadToFilesAndHeadings) {
  for (size_t start = 0; (start = page_.find("](", start)) != std::string::npos;) {
    start += 2;
    const std::string link = page_.substr(start, page_.find(')', start) - start);
    if (link.starts_with("https://")) continue;
    const size_t hash = link.find('#');
    const std::filesystem::path target =
        hash == 0 ? path_ : path_.parent_path() / link.substr(0, hash);
    if (hash == std::string::npos || !std::filesystem::exists(target)) {
      EXPECT_TRUE(std::filesystem::exists(target)) << link;
    } else {
      EXPECT_THAT(list_anchors(read_file(target)), testing::Contains(link.substr(hash + 1)))
          << link;
    }
  }
}

}  // namespace
}  // namespace kfdsim::test
