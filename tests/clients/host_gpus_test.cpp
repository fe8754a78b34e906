// A guest GPU together with the host's GPUs. The host is an outer machine in a mount namespace,
// which hides any real GPU, and its driver is fake_driver.cpp.
#include <format>

#include "tests/support/support.h"

namespace kfdsim::test {
namespace {

class HostGpus : public testing::Test {
 protected:
  // Runs `command` in the clients' directory, with the machine `host` and a guest configured by
  // `keys`.
  ProcessResult run_with_host_gpus(std::string_view host, std::string_view keys,
                                   std::string_view command) const {
    directory_.write("guest.yaml", std::format("dbt_guest: {{enabled: true, {}}}\n", keys));
    return run_shell(std::format(
        "cd {}/tests/clients && kfdsim run {} --mode bind -- env "
        "LD_PRELOAD=$PWD/libfake_driver.so kfdsim run {} --mode preload --trace {} -- {}",
        KFDSIM_BINARY_DIR, host, directory_ / "guest.yaml", directory_ / "trace", command));
  }

  TempDir directory_;
};

TEST_F(HostGpus, AreHiddenByDefault) {
  const ProcessResult result =
      run_with_host_gpus("mi210", "guest_isa: gfx1030",
                         "sh -c './host_requests /dev/kfd; grep -h ^gfx "
                         "/sys/class/kfd/kfd/topology/nodes/*/properties'");
  EXPECT_THAT(result.out, testing::MatchesRegex("/dev/kfd failed\n(gfx_target_version 0\n)+"
                                                "gfx_target_version 100300\n"))
      << result;
}

TEST_F(HostGpus, ReceiveUnmodifiedIoctls) {
  const ProcessResult result = run_with_host_gpus(
      "mi210 --set drm_render_minor=140",
      "keep_host_gpus: true, guest_device: {extends: rx6900xt, drm_render_minor: 150}",
      "./host_requests /dev/kfd /dev/dri/renderD140 /dev/dri/renderD150");
  EXPECT_EQ(result.out,
            "/dev/kfd unmodified\n/dev/dri/renderD140 unmodified\n/dev/dri/renderD150 failed\n")
      << result;
}

TEST_F(HostGpus, WorkBesideTheGuestUnderRocm) {
  KFDSIM_REQUIRE(find_conda_environment("rocm-6.3.3"));
  for (const std::string& libraries :
       {std::string(), find_conda_environment("rocm-6.3.3") + "/lib"}) {
    const ProcessResult result =
        run_with_host_gpus("mi210 --gpus 2 --set gpu_id=100",
                           "keep_host_gpus: true, guest_device: {extends: rx6900xt, gpu_id: 200}",
                           std::format("env LD_LIBRARY_PATH={} ./hsa_memory every_gpu", libraries));
    ASSERT_EQ(result.status, 0) << libraries << result;
    EXPECT_EQ(result.out, "gfx90a\ngfx90a\ngfx1030\nevery_gpu ok\n");
    const std::string queues =
        run_shell("grep -o 'CREATE_QUEUE gpu_id=[0-9]*' " + directory_ / "trace" + " | sort -u")
            .out;
    EXPECT_EQ(queues,
              "CREATE_QUEUE gpu_id=100\nCREATE_QUEUE gpu_id=101\nCREATE_QUEUE gpu_id=200\n");
  }
}

TEST_F(HostGpus, AGuestFaultAbortsTheProgram) {
  const ProcessResult result =
      run_with_host_gpus("mi210", "keep_host_gpus: true, guest_isa: gfx1030",
                         "env ROCR_VISIBLE_DEVICES=1 ./hsa_memory memory_fault");
  EXPECT_NE(result.status, 0);
  EXPECT_THAT(result.err, testing::HasSubstr("cannot report a simulated GPU's exception"));
}

TEST_F(HostGpus, AreRejectedInUnsupportedConfigurations) {
  const std::pair<const char*, const char*> cases[] = {
      {"run --mode fuse guest.yaml -- true", "only with --mode preload"},
      {"mount guest.yaml tree", "only by 'kfdsim run'"},
      {"run guest.yaml --visible 0 -- true", "ROCR_VISIBLE_DEVICES"},
      {"run guest.yaml --set dbt_guest.guest_isa=gfx803 -- true", "before gfx9"},
      {"run guest.yaml --driver 6.1 -- true", "driver: conflicts with keep_host_gpus"},
      {"run guest.yaml --set drm_render_minor=140 -- true", "140 is already taken"}};
  directory_.write("guest.yaml",
                   "dbt_guest: {enabled: true, guest_isa: gfx950, keep_host_gpus: true}");
  for (const auto& [arguments, message] : cases) {
    const ProcessResult result = run_shell(
        std::format("cd {} && kfdsim run mi210 --set drm_render_minor=140 --mode bind -- kfdsim {}",
                    directory_.path(), arguments));
    EXPECT_THAT(result.err, testing::HasSubstr(message)) << arguments;
  }
}

}  // namespace
}  // namespace kfdsim::test
