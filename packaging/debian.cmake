# `cpack` in the build folder makes tawa_VERSION_ARCHITECTURE.deb.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME tawa)
set(CPACK_PACKAGE_CONTACT "The Tawa project" CACHE STRING "Maintainer field of the Debian package")
set(CPACK_PACKAGE_DESCRIPTION
    "A Clang plugin that compiles C loops into warp-specialised kernels for NVIDIA's
H100, with its runtime and a simulator. Compiling also needs ptxas and libdevice
from CUDA 12.8 or later.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DEPENDS clang-${LLVM_VERSION_MAJOR})
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
