file(GLOB KERNEL_SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/ops/*/op_kernel/*.cpp)
file(GLOB HOST_SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/ops/*/op_host/*.cpp)

ascendc_library(kernels STATIC ${KERNEL_SOURCES})
add_library(operators SHARED ${HOST_SOURCES})
target_include_directories(operators PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/utils)
