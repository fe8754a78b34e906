// Selects the catalog entry that supplies the values that a dump lacks.
#pragma once

#include <optional>
#include <string>

#include "generator/catalog/catalog.h"
#include "generator/config/value.h"

namespace kfdsim {

struct GpuModel {
  // The name for `extends`; empty if no product matches.
  std::string catalog_name;
  // A KfdDeviceInfo with the catalog's values filled in.
  Value typical;
};

// `query` describes one KFD node, which may be a partition. Empty if it has neither a known product
// nor a target.
std::optional<GpuModel> find_gpu_model(ProductQuery query);

}  // namespace kfdsim
