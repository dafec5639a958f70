# Builds the extension inside a DuckDB source tree, against that tree's static library. See extension_config.cmake.
find_program(CARGO cargo REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

set(CARGO_TARGET_DIR ${CMAKE_CURRENT_BINARY_DIR}/cargo CACHE PATH "Where Cargo builds the ducklake extension")
string(REGEX REPLACE "^v" "" HOST_VERSION "${DUCKDB_NORMALIZED_VERSION}")

# The static library leaves the list of built-in extensions to whatever links it. Ours is the empty one.
add_custom_target(
  ducklake_loadable_extension ALL
  COMMAND ${CMAKE_COMMAND} -E env DUCKDB_STATIC_LIB=$<TARGET_FILE:duckdb_static> DUCKDB_SOURCE_DIR=${DUCKDB_MODULE_BASE_DIR}
          ${CARGO} rustc --package ducklake --release --locked --target-dir ${CARGO_TARGET_DIR}
          -- -Clink-arg=$<TARGET_OBJECTS:dummy_static_extension_loader>
  COMMAND ${Python3_EXECUTABLE} scripts/package_extension.py ${HOST_VERSION}
          ${CARGO_TARGET_DIR}/release/libducklake${CMAKE_SHARED_LIBRARY_SUFFIX} ${PROJECT_BINARY_DIR}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  USES_TERMINAL VERBATIM)
add_dependencies(ducklake_loadable_extension duckdb_static dummy_static_extension_loader)
if(TARGET duckdb_local_extension_repo)
  add_dependencies(duckdb_local_extension_repo ducklake_loadable_extension)
endif()
