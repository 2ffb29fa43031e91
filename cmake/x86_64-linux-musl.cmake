# Linux with musl, through Zig's toolchain: Debian has no C++ library for musl.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
find_program(INLAY_ZIG zig REQUIRED)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES INLAY_ZIG)
set(CMAKE_C_COMPILER ${INLAY_ZIG} cc -target x86_64-linux-musl)
set(CMAKE_CXX_COMPILER ${INLAY_ZIG} c++ -target x86_64-linux-musl)
# Zig adds checks of its own to code that is not optimized, and debugging information to all.
set(CMAKE_C_FLAGS_INIT "-O2 -g0 -fno-sanitize=undefined")
# Its C++ library counts std::jthread as experimental, and would check a whole map at each change.
string(JOIN " " CMAKE_CXX_FLAGS_INIT ${CMAKE_C_FLAGS_INIT} -D_LIBCPP_ENABLE_EXPERIMENTAL
       -U_LIBCPP_HARDENING_MODE -D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_FAST)

# Zig links musl statically, unless a program needs a shared library such as this one.
set(INLAY_SHARED_LIBC /lib/ld-musl-x86_64.so.1)

# The host's libraries are glibc's.
set(CMAKE_FIND_ROOT_PATH ${CMAKE_BINARY_DIR}/sysroot)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
