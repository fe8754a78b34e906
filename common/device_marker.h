// A FUSE mount cannot hold working character devices, so /dev/kfd and /dev/dri/* are empty files
// whose modification time encodes the device number. The preloaded library recognizes one from any
// stat result, however the descriptor was opened, duplicated or inherited.
#pragma once

#include <cstdint>
#include <ctime>
#include <optional>

namespace kfdsim {

inline constexpr uint32_t kDrmMajor = 226;
// Real kernels allocate this major number dynamically, from 254 down.
inline constexpr uint32_t kKfdMajor = 235;

struct DeviceNumber {
  uint32_t major_number = 0;
  uint32_t minor_number = 0;
};

inline constexpr long kDeviceMarkerNanoseconds = 757'466'400;
inline constexpr time_t kDeviceMarkerEpoch = 1'000'000'000;
inline constexpr uint32_t kMinorBits = 20;

constexpr timespec encode_device_marker(DeviceNumber device) {
  return {kDeviceMarkerEpoch + (device.major_number << kMinorBits | device.minor_number),
          kDeviceMarkerNanoseconds};
}

constexpr std::optional<DeviceNumber> decode_device_marker(timespec modified) {
  const auto packed = static_cast<uint64_t>(modified.tv_sec - kDeviceMarkerEpoch);
  const uint64_t major_number = packed >> kMinorBits;
  if (modified.tv_nsec != kDeviceMarkerNanoseconds) return std::nullopt;
  if (major_number != kDrmMajor && major_number != kKfdMajor) return std::nullopt;
  return DeviceNumber{static_cast<uint32_t>(major_number),
                      static_cast<uint32_t>(packed & ((1U << kMinorBits) - 1))};
}

}  // namespace kfdsim
