# Compiler and linker settings shared by every target.
option(OPROFILE_WERROR "Treat compiler warnings as errors" OFF)
option(CMAKE_UNITY_BUILD "Compile each target as one unit, which is several times faster" ON)
set(OPROFILE_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections
                    $<$<BOOL:${OPROFILE_WERROR}>:-Werror>)
# Every shared library that a tool loads for nothing is start-up time.
add_link_options(LINKER:--as-needed LINKER:--gc-sections)

if(OPROFILE_SANITIZE)
  add_compile_options(-fsanitize=${OPROFILE_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${OPROFILE_SANITIZE})
  # Our fences order reads of memory that the kernel writes, which TSan does not see anyway.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()
