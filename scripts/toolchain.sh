# shellcheck shell=sh
# Source this to build with the GCC 16 and CMake 4.4 that `scripts/setup toolchain` installs. The
# compilers use the host's headers and libraries, not conda-forge's sysroot.
kfdsim_toolchain=${KFDSIM_CONDA:-$HOME/.cache/kfdsim/conda}/toolchain
export CC="$kfdsim_toolchain/bin/x86_64-conda-linux-gnu-gcc --sysroot=/"
export CXX="$kfdsim_toolchain/bin/x86_64-conda-linux-gnu-g++ --sysroot=/"
export PATH="$kfdsim_toolchain/bin:$PATH"
