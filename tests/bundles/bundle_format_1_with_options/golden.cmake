# The bundle's C for CMake. Written by micro-rt 0.2.0. Do not edit.
#
#   include(PATH/TO/golden.cmake)
#   target_link_libraries(YOUR_TARGET PRIVATE golden_selftest)
#
# Each source is compiled as part of your target, with its flags, macros and include paths.

if(NOT TARGET golden_selftest)
  add_library(golden_selftest INTERFACE)
  target_sources(golden_selftest INTERFACE "${CMAKE_CURRENT_LIST_DIR}/golden_selftest.c")
  target_include_directories(golden_selftest INTERFACE "${CMAKE_CURRENT_LIST_DIR}")
endif()

# Stops the build unless this file is the model that the vectors were made for.
function(golden_require_model path)
  get_filename_component(path "${path}" ABSOLUTE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  file(SHA256 "${path}" found)
  if(NOT found STREQUAL "f5561be96cd4aa1db0447eca86e5957e5933bc285ed2585790f3f3b50bbb2dbc")
    message(FATAL_ERROR "The golden vectors belong to another model than ${path}. Run micro-rt golden again.")
  endif()
endfunction()
