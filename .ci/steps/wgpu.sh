# The wgpu back end, on Mesa's lavapipe. That takes too long to compile the kernels of the skipped tests.

export VK_DRIVER_FILES=/usr/share/vulkan/icd.d/lvp_icd.x86_64.json
.ci/test-on wgpu buffers:: conformance:: exact_sums:: launches:: maps:: primitives:: raised:: random:: rays:: \
    reductions:: replay:: wgpu:: --skip primitives::sorts --skip raised::a_long_chain
