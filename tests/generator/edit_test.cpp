// Typed keys and typed edits.
#include "generator/load/edit.h"

#include <format>

#include "generator/load/config.h"
#include "schemas/machine_generated.h"
#include "tests/support/support.h"

namespace kfdsim {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

test::ProcessResult compile_statement(std::string_view statement) {
  const test::TempDir directory;
  const std::string source = std::format(
      "#include \"generator/config/value.h\"\nusing namespace kfdsim;\n"
      "void use_card(Value& card) {{ {}; }}\n",
      statement);
  return test::run_shell(std::format("{} -std=c++23 -fsyntax-only -I{} -I{}/generated {}",
                                     KFDSIM_CXX_COMPILER, KFDSIM_SOURCE_DIR, KFDSIM_BINARY_DIR,
                                     directory.write("statement.cpp", source)));
}

TEST(TypedKeys, MisspeltOrMistypedKeysDoNotCompile) {
  const test::ProcessResult valid = compile_statement(
      "card[key::gc_version]; card.get_text(key::asic); card.set_member(key::power_w, 1);"
      "card.find_path(key::vm / key::gpu / key::xcd)");
  ASSERT_EQ(valid.status, 0) << valid;
  for (const char* statement :
       {"card[key::gc_verison]", "card[\"gc_version\"]", "card[key::asic]",
        "card.set_member(key::power_w, \"1\")", "card.find_path(key::vm / key::xcd)"}) {
    const test::ProcessResult invalid = compile_statement(statement);
    EXPECT_EQ(invalid.status, 1) << statement;
    EXPECT_THAT(invalid.err, HasSubstr("statement.cpp:3")) << statement;
  }
}

TEST(TypedKeys, AbsentRequiredKeyThrowsInsteadOfReadingZero) {
  const Value card = Value::make_table(get_device_table());
  EXPECT_THAT([&] { return card[key::gc_version]; },
              ThrowsMessage<Error>(HasSubstr("gc_version: required key is missing")));
  EXPECT_EQ(card.get_number_or_zero(key::gc_version), 0U);
  EXPECT_THROW(card.has_key(key::max_ticks), std::logic_error);
}

TEST(Edits, TypedEditsEqualParsedSettings) {
  Value file = make_element_for(key::files);
  file.set_member(key::path, "/sys/module/amdgpu/version");
  file.set_member(key::read_error, EIO);
  Value faults = make_value_for(key::live / key::ioctl_faults);
  faults.items.push_back(make_element_for(key::live / key::ioctl_faults));
  faults.items[0].set_member(key::name, "CREATE_QUEUE");
  const std::pair<Edit, std::string> cases[] = {
      {make_card_edit(1, key::power_w, 250), "gpus[1].power_w=250"},
      {make_card_edit(0, key::performance_level, "low"), "gpus[0].performance_level=low"},
      {make_card_edit(Edit::kEveryCard, key::compute_partition, fb::ComputePartition::cpx),
       "compute_partition=cpx"},
      {make_append_edit(key::files, file),
       "files[]={path: /sys/module/amdgpu/version, read_error: EIO}"},
      {make_replace_edit(key::live / key::ioctl_faults, faults),
       "live.ioctl_faults=[{name: CREATE_QUEUE}]"}};
  Value original = load_config("mi300x");
  apply_settings(original, std::vector<std::string>{"num_gpus=2"});
  for (const auto& [edit, setting] : cases) {
    Value edited = original;
    Value parsed = original;
    apply_edits(edited, {&edit, 1});
    apply_settings(parsed, {&setting, 1});
    EXPECT_TRUE(edited.is_equal_to(parsed)) << setting;
    EXPECT_FALSE(edited.is_equal_to(original)) << setting;
  }
}

TEST(Edits, OutOfRangeIndexOrValueIsRejected) {
  const std::pair<Edit, const char*> cases[] = {
      {make_card_edit(1, key::power_w, 1), "gpus: index 1 is out of range"},
      {make_card_edit(0, key::gpu_busy_percent, 101), "gpu_busy_percent: 101 is too large"}};
  for (const auto& [edit, message] : cases) {
    Value config = load_config("mi210");
    EXPECT_THAT(([&] { apply_edits(config, {&edit, 1}); }),
                ThrowsMessage<Error>(HasSubstr(message)));
  }
}

TEST(Origins, OnlyAPathFromAFileIsRelativeToThatFile) {
  const Value from_file = {.text = "a.bin", .origin = make_file_origin("'configs/b.yaml'")};
  EXPECT_EQ(from_file.resolve_path(), "'configs/a.bin");
  EXPECT_EQ(parse_setting("description=kernels/a.bin").value.resolve_path(), "kernels/a.bin");
}

}  // namespace
}  // namespace kfdsim
