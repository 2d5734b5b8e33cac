find_package(ASC REQUIRED)
add_executable(demo ramp.asc)
target_compile_definitions(demo PRIVATE BLOCKS=${BLOCKS})
