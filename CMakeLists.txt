# Builds the extension inside a DuckDB source tree, against that tree's static library. See extension_config.cmake.
find_program(CARGO cargo REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(CARGO_TARGET_DIR ${CMAKE_CURRENT_BINARY_DIR}/cargo)
string(REGEX REPLACE "^v" "" HOST_VERSION "${DUCKDB_NORMALIZED_VERSION}")

add_custom_target(
  ducklake_loadable_extension ALL
  COMMAND ${CMAKE_COMMAND} -E env DUCKDB_STATIC_LIB=$<TARGET_FILE:duckdb_static> DUCKDB_SOURCE_DIR=${DUCKDB_MODULE_BASE_DIR}
          ${CARGO} build --release --locked --target-dir ${CARGO_TARGET_DIR}
  COMMAND ${Python3_EXECUTABLE} scripts/package_extension.py ${HOST_VERSION}
          ${CARGO_TARGET_DIR}/release/libducklake${CMAKE_SHARED_LIBRARY_SUFFIX} ${CMAKE_BINARY_DIR}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS duckdb_static
  USES_TERMINAL)
