# Defines warpq_link(TARGET), which gives a CUDA target warpq's headers, device code and host library.
#
# Build the host library first, with `cargo build --release --package warpq-capi`, or set
# WARPQ_LIBRARY to a copy of it.

get_filename_component(WARPQ_DIR "${CMAKE_CURRENT_LIST_DIR}/.." ABSOLUTE)
find_library(WARPQ_LIBRARY warpq_capi HINTS "${WARPQ_DIR}/../target/release" REQUIRED)

function(warpq_link target)
  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  set(flags)
  foreach(architecture IN LISTS architectures)
    if(architecture MATCHES "^([0-9]+[a-z]?)")
      list(APPEND flags "-gencode=arch=compute_${CMAKE_MATCH_1},code=sm_${CMAKE_MATCH_1}")
    else()
      list(APPEND flags "-arch=${architecture}")
    endif()
  endforeach()

  set(object "${CMAKE_CURRENT_BINARY_DIR}/${target}_warpq${CMAKE_CUDA_OUTPUT_EXTENSION}")
  add_custom_command(
    OUTPUT "${object}"
    COMMAND "${CMAKE_CUDA_COMPILER}" -dc ${flags} "${WARPQ_DIR}/ptx/warpq.ptx" -o "${object}"
    DEPENDS "${WARPQ_DIR}/ptx/warpq.ptx"
    VERBATIM)
  target_sources(${target} PRIVATE "${object}")
  target_include_directories(${target} PRIVATE "${WARPQ_DIR}/include")
  target_link_libraries(${target} PRIVATE "${WARPQ_LIBRARY}")
  set_target_properties(${target} PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
endfunction()
