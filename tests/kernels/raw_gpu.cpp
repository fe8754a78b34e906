#include "tests/kernels/raw_gpu.h"

#include <elf.h>

#include <format>

#include "sim/support/bits.h"

namespace kfdsim::test {

const isa::Target& find_target_by_name(std::string_view name) {
  const auto* found = std::ranges::find_if(
      isa::kTargets, [&](const isa::Target& target) { return target.name == name; });
  CHECK(found != std::end(isa::kTargets));
  return *found;
}

std::string compile_for_gpu(const TempDir& directory, std::string_view compiler,
                            std::string_view target, std::string_view options,
                            std::string_view source) {
  const std::string output = directory / "kernel.co";
  const ProcessResult result = run_shell(
      std::format("{} -target amdgcn-amd-amdhsa -mcpu={} -nogpulib -fvisibility=hidden {} {} -o {}",
                  compiler, target, options, directory.write("kernel.cpp", source), output));
  EXPECT_EQ(result.status, 0) << result;
  return output;
}

RawGpu::RawGpu(std::string_view target_name, bool sram_ecc)
    : target(find_target_by_name(target_name)),
      machine({.gfx_major = target.generation,
               .gfx_target_version = target.versions[0].first,
               .sram_ecc = sram_ecc}) {}

aql::KernelDescriptor* RawGpu::load_kernel(const std::string& code_object_path) {
  const std::string file = read_file_or_empty(code_object_path);
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(file.data());
  char* image = allocate_array<char>(file.size() + kMiB);
  for (const Elf64_Phdr& segment :
       std::span(reinterpret_cast<const Elf64_Phdr*>(&file[header.e_phoff]), header.e_phnum)) {
    if (segment.p_type == PT_LOAD)
      file.copy(image + segment.p_vaddr, segment.p_filesz, segment.p_offset);
  }
  const std::span sections(reinterpret_cast<const Elf64_Shdr*>(&file[header.e_shoff]),
                           header.e_shnum);
  const Elf64_Shdr& symbols = *std::ranges::find(sections, SHT_DYNSYM, &Elf64_Shdr::sh_type);
  for (const Elf64_Sym& symbol :
       std::span(reinterpret_cast<const Elf64_Sym*>(&file[symbols.sh_offset]),
                 symbols.sh_size / sizeof(Elf64_Sym))) {
    if (std::string_view(&file[sections[symbols.sh_link].sh_offset + symbol.st_name])
            .ends_with(".kd")) {
      return reinterpret_cast<aql::KernelDescriptor*>(image + symbol.st_value);
    }
  }
  return nullptr;
}

aql::KernelDescriptor* RawGpu::assemble_kernel(std::string_view instructions, uint32_t lanes) {
  const TempDir directory;
  const std::string source = std::format(
      R"(
      .text
      .globl test_kernel
      .p2align 8
      .type test_kernel, @function
    test_kernel:
      {}
      {}
      s_endpgm
      .size test_kernel, . - test_kernel
      .rodata
      .p2align 6
      .amdhsa_kernel test_kernel
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_group_segment_fixed_size 1024
        .amdhsa_float_denorm_mode_32 3
        .amdhsa_next_free_vgpr 128
        .amdhsa_next_free_sgpr 64
        {}
      .end_amdhsa_kernel)",
      target.has_feature(isa::Feature::workgroup_ids_in_ttmps) ? "s_mov_b32 s2, ttmp9" : "",
      instructions,
      target.has_feature(isa::Feature::unified_register_file) ? ".amdhsa_accum_offset 64" : "");
  return load_kernel(compile_for_gpu(
      directory, "clang-22", target.name,
      std::format("-x assembler {}",
                  lanes == 64 && target.has_feature(isa::Feature::workgroup_processors)
                      ? "-mwavefrontsize64"
                      : ""),
      source));
}

// As a runtime would have done.
void RawGpu::provide_scratch(uint32_t wave_bytes) {
  constexpr uint32_t kWaves = 32;
  const uint32_t unit = target.generation >= 11 ? 256 : 1024, units = wave_bytes / unit + 1;
  const uint64_t address = get_address(allocate_array<char>(size_t{kWaves} * units * unit));
  const uint32_t swizzled = target.generation >= 11 ? 1U << 30 : 1U << 31;
  const uint32_t layout = 1U << 23 | (target.generation >= 10 ? 2U << 28 : 1U << 19 | 3U << 21);
  auto& fields = *reinterpret_cast<aql::RuntimeQueue*>(queue_.args.write_pointer_address);
  fields = {
      .hsa_queue = {fields.hsa_queue[0]},  // the harness keeps the write pointer here
      .read_index = fields.read_index,
      .read_index_offset = offsetof(aql::RuntimeQueue, read_index),
      .scratch_ring_size = kWaves | units << 12,
      .scratch_descriptor = {extract_bits(address, 0, 32), extract_bits(address, 32, 16) | swizzled,
                             kWaves * units * unit, layout},
      .scratch_address = address};
  // gfx8 reads the high halves of its apertures from here.
  auto* apertures = reinterpret_cast<uint32_t*>(queue_.args.write_pointer_address + 64);
  apertures[0] = 1U << 29;
  apertures[1] = apertures[0] + 1;
}

std::string RawGpu::run_kernel(const aql::KernelDescriptor* kernel,
                               const std::vector<uint64_t>& arguments, Grid grid) {
  auto* kernarg = allocate_array<uint64_t>(512);
  std::ranges::copy(arguments, kernarg);
  if (kernel->private_segment_bytes != 0) provide_scratch(64 * kernel->private_segment_bytes);
  const aql::KernelDispatch packet{
      {aql::kKernelDispatch, 0, 3},
      {static_cast<uint16_t>(grid.workgroup_size), 1, 1},
      0,
      {grid.workgroups[0] * grid.workgroup_size, grid.workgroups[1], grid.workgroups[2]},
      kernel->private_segment_bytes,
      kernel->group_segment_bytes,
      get_address(kernel),
      get_address(kernarg)};
  const auto words = std::bit_cast<std::array<uint32_t, sizeof packet / 4>>(packet);
  const StderrCapture capture;
  queue_.submit_packets({words.begin(), words.end()});
  const bool ended = wait_until([&] {
    return queue_.is_drained() || client.wait_for_event(memory_event_, 0) ||
           client.wait_for_event(error_event_, 0);
  });
  return capture.read_output() + (ended ? "" : "timeout");
}

}  // namespace kfdsim::test
