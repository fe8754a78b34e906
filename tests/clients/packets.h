// Builds PM4 and SDMA packets, for the simulator's own tests and for the libhsakmt client.
#pragma once

#include <cstdint>
#include <vector>

namespace kfdsim::test {

using Dwords = std::vector<uint32_t>;

inline Dwords operator+(Dwords left, const Dwords& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

inline Dwords split_qword(uint64_t value) {
  return {static_cast<uint32_t>(value), static_cast<uint32_t>(value >> 32)};
}
inline Dwords split_qword(const volatile void* address) {
  return split_qword(reinterpret_cast<uint64_t>(address));
}

using Address = const volatile void*;

enum Compare : uint32_t { kAlways, kLess, kAtMost, kEqual, kNotEqual, kAtLeast, kGreater };
enum Atomic : uint32_t { kCompareSwap32 = 0x08, kAdd32 = 0x0f, kSwap64 = 0x27, kAdd64 = 0x2f };

struct Pm4 {
  enum CopySource : uint32_t {
    from_register,
    from_memory,
    immediate = 5,
    atomic_return,
    clock = 9
  };

  uint32_t gfx_major;

  static Dwords build_command(uint32_t opcode, const Dwords& body) {
    return Dwords{3U << 30 | static_cast<uint32_t>(body.size() - 1) << 16 | opcode << 8} + body;
  }
  static Dwords build_nop(uint32_t body_dwords) {
    return build_command(0x10, Dwords(body_dwords, 0xdeadbeef));
  }
  static Dwords build_write(Address to, const Dwords& data) {
    return build_command(0x37, Dwords{5 << 8} + split_qword(to) + data);
  }
  static Dwords build_wait(Address at, Compare function, uint32_t reference, uint32_t mask = ~0U) {
    return build_command(0x3c,
                         Dwords{function | 1 << 4} + split_qword(at) + Dwords{reference, mask, 4});
  }
  static Dwords build_atomic(Atomic operation, Address at, uint64_t operand, uint64_t comparand = 0,
                             bool loop = false) {
    return build_command(0x1e, Dwords{operation | (loop ? 1U << 8 : 0)} + split_qword(at) +
                                   split_qword(operand) + split_qword(comparand) + Dwords{4});
  }
  static Dwords build_conditional(Address flag, const Dwords& commands) {
    return build_command(0x22,
                         split_qword(flag) + Dwords{0, static_cast<uint32_t>(commands.size())}) +
           commands;
  }
  static Dwords build_indirect_buffer(Address buffer, size_t dwords, bool chain = false) {
    return build_command(
        0x3f, split_qword(buffer) + Dwords{static_cast<uint32_t>(dwords) | 1 << 23 | chain << 20});
  }
  static Dwords build_copy_data(CopySource source, uint64_t from, Address to) {
    return build_command(0x40,
                         Dwords{source | 5 << 8 | 1 << 16} + split_qword(from) + split_qword(to));
  }
  static Dwords build_dma_copy(Address to, Address from, uint32_t bytes) {
    return build_command(
        0x50, Dwords{3 << 20 | 3U << 29} + split_qword(from) + split_qword(to) + Dwords{bytes});
  }
  static Dwords build_dma_fill(Address to, uint32_t pattern, uint32_t bytes) {
    return build_command(0x50, Dwords{2U << 29, pattern, 0} + split_qword(to) + Dwords{bytes});
  }
  static Dwords build_set_sh(uint32_t first_register, const Dwords& values) {
    return build_command(0x76, Dwords{first_register - 0x2c00} + values);
  }
  static Dwords build_dispatch(Address code, uint32_t groups, uint32_t group_size) {
    return build_set_sh(0x2e07, {group_size, 1, 1}) +
           build_set_sh(0x2e0c, split_qword(reinterpret_cast<uint64_t>(code) >> 8)) +
           build_command(0x15, {groups, 1, 1, 1});
  }
  static Dwords build_partial_flush() { return build_command(0x46, {7 | 4 << 8}); }

  Dwords build_acquire() const { return build_command(0x58, Dwords(gfx_major >= 10 ? 7 : 6)); }
  Dwords build_release(Address to, uint64_t value, bool interrupt = false) const {
    return build_command(0x49, Dwords{0x14 | 5 << 8, 2U << 29 | (interrupt ? 2U : 3U) << 24} +
                                   split_qword(to) + split_qword(value) +
                                   Dwords(gfx_major >= 9 ? 1 : 0, value));
  }
};

struct Sdma {
  // A position in a three-dimensional array of 4-byte elements.
  struct Window {
    Address base;
    uint32_t x, y, z, pitch, slice_pitch;
  };

  uint32_t gfx_major;

  uint32_t encode_count(size_t units) const { return units - (gfx_major >= 9 ? 1 : 0); }

  Dwords build_copy(Address to, Address from, uint32_t bytes) const {
    return Dwords{1, encode_count(bytes), 0} + split_qword(from) + split_qword(to);
  }
  Dwords build_broadcast(Address first, Address second, Address source, uint32_t bytes) const {
    return Dwords{1 | 1 << 27, encode_count(bytes), 0} + split_qword(source) + split_qword(first) +
           split_qword(second);
  }
  Dwords build_swap(Address first, Address second, uint32_t bytes) const {
    return Dwords{1 | 9 << 8, encode_count(bytes), 0} + split_qword(first) + split_qword(second);
  }
  Dwords build_copy(Window to, Window from, uint32_t width, uint32_t height, uint32_t depth) const {
    const auto side = [&](Window at) {
      return split_qword(at.base) + Dwords{at.x | at.y << 16,
                                           at.z | (at.pitch - 1) << (gfx_major >= 12 ? 16 : 13),
                                           at.slice_pitch - 1};
    };
    return Dwords{1 | 4 << 8 | 2 << 29} + side(from) + side(to) +
           Dwords{(width - 1) | (height - 1) << 16, depth - 1};
  }
  Dwords build_write(Address to, const Dwords& data) const {
    return Dwords{2} + split_qword(to) + Dwords{encode_count(data.size())} + data;
  }
  Dwords build_fill(Address to, uint32_t pattern, uint32_t bytes, uint32_t element_log2 = 2) const {
    return Dwords{11 | element_log2 << 30} + split_qword(to) + Dwords{pattern, encode_count(bytes)};
  }
  static Dwords build_fence(Address to, uint32_t value) {
    return Dwords{5} + split_qword(to) + Dwords{value};
  }
  static Dwords build_trap(uint32_t event_id) { return {6, event_id}; }
  static Dwords build_poll(Address at, Compare function, uint32_t reference,
                           uint32_t retries = 0xfff) {
    return Dwords{8 | function << 28 | 1U << 31} + split_qword(at) +
           Dwords{reference, ~0U, retries << 16 | 4};
  }
  static Dwords build_atomic(Atomic operation, Address at, uint64_t operand,
                             uint64_t comparand = 0) {
    return Dwords{10 | operation << 25} + split_qword(at) + split_qword(operand) +
           split_qword(comparand) + Dwords{0};
  }
  static Dwords build_timestamp(Address to) { return Dwords{13 | 2 << 8} + split_qword(to); }
  Dwords build_cache_flush() const {
    return gfx_major >= 10 ? Dwords{17 | 1 << 8, 0, 0, 0, 0} : Dwords{8, 0, 0x80000000, 0, 0, 0};
  }
};

}  // namespace kfdsim::test
