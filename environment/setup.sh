# Installs the pinned packages and builds, all in the user's cache folder. Sourced by ./consilium,
# tests/run and .ci/run. Nothing here writes to standard output, and concurrent callers wait their turn.

checkout=$(cd "${BASH_SOURCE[0]%/*}/.." && pwd -P)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/consilium
reference=$cache/env-reference
sources=(CMakeLists.txt base cluster cmake data ensemble inference launcher network report run slurm statistics studies
  study targets trainer)
extra_options=()  # For CMake.

say() { echo "consilium: $*" >&2; }

# A lock for file systems without flock: a folder that its owner touches, and that is free two minutes after
# the last touch. It goes when the calling shell ends.
lock_by_folder() {
  local owner=$BASHPID told=''
  lock=$cache/$1.held
  until mkdir "$lock" 2>/dev/null; do
    [[ -w $cache ]] || { say "cannot write to $cache" && exit 1; }
    [[ $told ]] || { say "waiting for another process that sets up $1" && told=1; }
    find "$lock" -maxdepth 0 -mmin +2 -delete 2>/dev/null || true
    sleep 0.5
  done
  while sleep 2 && kill -0 $owner; do touch -c "$lock"; done </dev/null &>/dev/null 9>&- &
  trap 'rmdir "$lock"' EXIT
  export MAMBA_USE_LOCKFILES=false CONDA_NO_LOCK=true
}

# locked NAME COMMAND...
locked() (
  mkdir -p "$cache"
  exec 9>"$cache/$1.lock"
  local status=0 taken=200
  flock -n -E $taken 9 2>/dev/null || status=$?
  if ((status == taken)); then
    say "waiting for another process that sets up $1" && flock 9
  elif ((status != 0)); then
    lock_by_folder "$1"
  fi
  "${@:2}" >&2 </dev/null 9>&-
)

fetch_micromamba() {
  say "found no micromamba, mamba or conda; fetching micromamba into $cache"
  local release=https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-linux-64
  local digest
  curl -fsSL --retry 3 -o "$cache/micromamba.part" "$release" && digest=$(curl -fsSL "$release.sha256") &&
    sha256sum --check --quiet <<<"${digest%% *}  $cache/micromamba.part" ||
    { say "cannot fetch micromamba; install micromamba, mamba or conda and try again" && exit 1; }
  chmod +x "$cache/micromamba.part"
  mv "$cache/micromamba.part" "$cache/micromamba"
}

# An environment keeps a copy of each list of pins that it satisfies.
has_pins() {
  local list
  for list in "${@:2}"; do cmp -s "$checkout/environment/$list.txt" "$1/.pins/$list.txt" || return 1; done
}

install_pins() {
  has_pins "$@" && return
  local prefix=$1 list tool verb=install files=()
  for list in "${@:2}"; do files+=(--file "$checkout/environment/$list.txt"); done
  tool=$(type -P micromamba mamba conda "$cache/micromamba" "${MAMBA_EXE:-}" "${CONDA_EXE:-}" | head -1) || true
  [[ $tool ]] || { fetch_micromamba && tool=$cache/micromamba; }
  [[ -f $prefix/conda-meta/history ]] || { verb=create && rm -rf "$prefix"; }
  # The solver goes by this machine's driver otherwise, and a login node has none or another.
  [[ $prefix != "$cache"/env-cuda* ]] || export CONDA_OVERRIDE_CUDA=$cuda_version
  say "installing packages from conda-forge into $prefix; this takes some minutes, once"
  "$tool" "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${files[@]}"
  mkdir -p "$prefix/.pins"
  for list in "${@:2}"; do cp "$checkout/environment/$list.txt" "$prefix/.pins/"; done
}

# provide PREFIX LIST...: makes the environment satisfy those lists in environment/.
provide() { has_pins "$@" || locked packages install_pins "$@"; }

# Each version has an environment and build folders of its own, so a change of version harms no running job.
choose_cuda() {
  case ${CONDA_OVERRIDE_CUDA:-12} in
    12 | 12.*) cuda_version=12.9 ;;
    13 | 13.*) cuda_version=13.0 prefix=$prefix-13 ;;
    *) say "CONDA_OVERRIDE_CUDA is '$CONDA_OVERRIDE_CUDA'; use 12.9 or 13.0" && exit 2 ;;
  esac
  pins+=("cuda-${cuda_version%.*}")
}

# choose [cpu|cuda]: sets $flavour, its lists of $pins, its environment $prefix, and its build folder $build
# for this checkout.
choose() {
  flavour=${1:-${CONSILIUM_BUILD:-}}
  [[ $flavour ]] || { [[ -e /dev/nvidiactl ]] && flavour=cuda || flavour=cpu; }
  [[ $flavour == cpu || $flavour == cuda ]] || { say "CONSILIUM_BUILD is '$flavour'; use cpu or cuda" && exit 2; }
  [[ $OSTYPE-$HOSTTYPE == linux*-x86_64 ]] || { say "the pinned packages are for Linux on x86-64" && exit 1; }
  pins=(build "$flavour") prefix=$cache/env-$flavour
  [[ $flavour == cpu ]] || choose_cuda
  local key
  key=$(cd "$checkout/environment" && cat - "${pins[@]/%/.txt}" <<<"$checkout" | sha256sum)
  build=$cache/builds/$flavour-${key:0:12}/build
}

# The build folder lies beside links to the checkout's content. Relative paths are then the same for every
# checkout, so ccache serves them all.
link_checkout() {
  mkdir -p "$build"
  local entry
  for entry in "${sources[@]}" docs tests .clang-tidy; do ln -sfn "$checkout/$entry" "${build%/*}/$entry"; done
}

configure() {
  local cuda=()
  [[ $flavour == cpu ]] || cuda=(-DCONSILIUM_CUDA=ON -DCMAKE_CUDA_COMPILER="$prefix/bin/nvcc"
    -DCMAKE_CUDA_HOST_COMPILER="$prefix/bin/g++" -DCMAKE_CUDA_COMPILER_LAUNCHER=ccache
    -DCUDAToolkit_ROOT="$prefix/targets/x86_64-linux")
  # LibTorch's own CMake files print warnings that mean nothing here.
  cmake -S "${build%/*}" -B "$build" -G Ninja --fresh -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_C_COMPILER="$prefix/bin/gcc" -DCMAKE_CXX_COMPILER="$prefix/bin/g++" \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCONSILIUM_WERROR=ON "${cuda[@]}" "${extra_options[@]}" &>"$build/configure.log" ||
    { cat "$build/configure.log" && exit 1; }
}

# changed_since FILE [TEST...]: whether a source changed later, and passes those tests of find.
changed_since() { [[ $(cd "$checkout" && find "${sources[@]}" -cnewer "$1" "${@:2}" -print -quit) ]]; }

run_build() {
  export PATH=$prefix/bin:$PATH CCACHE_DIR=${CCACHE_DIR:-$cache/ccache} CCACHE_BASEDIR=${build%/*} CCACHE_NOHASHDIR=1
  # Another toolchain's settings, such as those of an active conda environment, would mix libraries.
  unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH CMAKE_PREFIX_PATH CONDA_PREFIX
  link_checkout
  touch "$build/started"
  [[ -f $build/build.ninja ]] || { say "building in $build; this takes some minutes, once" && configure; }
  # Ninja overlooks a source that was replaced by one with an old date, as tar and rsync do.
  if [[ -f $build/built ]] && changed_since "$build/built" -type f ! -newer "$build/built"; then
    configure
    ninja -C "$build" -t clean
  fi
  local cores room
  cores=$(env -u OMP_NUM_THREADS nproc)
  room=$(awk '/MemAvailable/ { print int($2 / 1500000) + 1 }' /proc/meminfo)
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$((cores < room ? cores : room))}" --target "$@"
  [[ $1 != all && $1 != consilium ]] || mv "$build/started" "$build/built"
}

# make_targets TARGET...: of the chosen flavour.
make_targets() {
  provide "$prefix" "${pins[@]}"
  local folder=${build%/*}
  locked "${folder##*/}" run_build "$@"
}

# Takes some milliseconds where no source has changed.
make_programs() {
  has_pins "$prefix" "${pins[@]}" && [[ -f $build/built ]] && ! changed_since "$build/built" && return
  make_targets consilium consilium-worker
}
