# Builds kiln inside other projects. To build it only once, that build has ThreadSanitizer too.
source "$(dirname "$0")/common.sh"

mkdir "$work/kiln"
cp -r "$checkout"/{CMakeLists.txt,cmake,runtime_headers,src,templates} "$work/kiln"
git -C "$work/kiln" init -q -b main
git -C "$work/kiln" add .
git -C "$work/kiln" -c user.name=test -c user.email=test@localhost commit -q -m "A copy"

# ThreadSanitizer before GCC 14 cannot start under the widest address randomisation.
sanitized=(env TSAN_OPTIONS=halt_on_error=1)
if setarch -R true; then sanitized+=(setarch -R); fi
flags=-fsanitize=thread

# build_and_run CMAKE_OPTION...
build_and_run() {
  CFLAGS=$flags CXXFLAGS=$flags cmake -B build "$@"
  cmake --build build --parallel 2
  check_flags build $flags
  "${sanitized[@]}" build/app sim
}

echo "FetchContent, from C++ and then from C"
build_and_run -DKILN_URL="file://$work/kiln" -DLANGUAGE=CXX
cmake --build build --target threads
"${sanitized[@]}" build/threads sim "$work"
build_and_run -DLANGUAGE=C
"${sanitized[@]}" build/static_app sim

echo "add_subdirectory"
build_and_run -DKILN_URL= -DKILN_FOLDER="$PWD/build/_deps/kiln-src"
