#include "validators/dumps/gpu_model.h"

#include "generator/config/scalar.h"
#include "generator/load/config.h"
#include "generator/machine/card.h"

namespace kfdsim {

std::optional<GpuModel> find_gpu_model(ProductQuery query) {
  GpuModel model = {.typical = Value::make_table(get_device_table())};
  std::optional<Product> product = select_product(query);
  if (product && find_asic_by_name(product->asic)->get_defaults()[key::num_xcc] > 1) {
    // A partition's CUs and memory are not those of the card.
    query.cu_count = query.memory_size = 0;
    product = select_product(query);
  }
  const uint32_t target = query.gfx_target_version;
  if (product) {
    model.catalog_name = get_catalog_name(*product);
    model.typical = load_config(model.catalog_name).ensure_member(key::gpus).items[0];
  } else if (target != 0) {
    model.typical.set_member(key::gfx_target_version, target);
    check_range(model.typical.get_member(key::gfx_target_version));
    // An unknown target starts from the values of the newest lower one.
    if (find_asic_by_target(target) == nullptr)
      model.typical.set_member(key::asic, find_preceding_asic(target).name);
  } else {
    return std::nullopt;
  }
  fill_from_catalog(model.typical);
  return model;
}

}  // namespace kfdsim
