# rattler-build build --recipe recipe --channel conda-forge
# Two packages, for CPUs and for CUDA. Add `--variant cuda_compiler_version=none` or `=12.9` for only one.
# The versions are those of environment/.
context:
  cuda: ${{ cuda_compiler_version != "none" }}
  flavour: ${{ "cuda" ~ (cuda_compiler_version | replace(".", "")) if cuda else "cpu" }}

package:
  name: consilium
  version: 0.1.0

source:
  path: ..

build:
  # Where there is a GPU, the solver takes the higher number.
  number: ${{ 100 if cuda else 0 }}
  string: ${{ flavour }}_h${{ hash }}
  script:
    - >-
      cmake -S . -B build-package -G Ninja ${CMAKE_ARGS} -DCMAKE_PREFIX_PATH="${PREFIX}" -DCONSILIUM_TESTS=OFF
      -DCONSILIUM_CUDA=${{ "ON" if cuda else "OFF" }}
    - cmake --build build-package --parallel "${CPU_COUNT}"
    - cmake --install build-package --prefix "${PREFIX}"

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - if: cuda
      then: ${{ compiler('cuda') }}
    - cmake 4.*
    - ninja
    - pkg-config
  host:
    - dcmtk 3.7.*
    - hdf5 2.2.* nompi*
    - highfive 3.3.*
    - icu 78.*
    - inja 3.5.*
    - libarchive 3.8.* lgpl*
    - libboost-devel 1.91.*
    - libcurl 8.*
    - libdeflate 1.*
    - libopencv 4.13.* headless*
    - libprotobuf 6.33.*
    - libtorch 2.10.* ${{ flavour }}_mkl*
    - nlohmann_json 3.12.*
    - openjpeg 2.5.*
    - openmpi 5.0.*
    - openssl 3.*
    - pugixml 1.15.*
    - toml11 4.4.*
    - xxhash 0.8.*
    - zlib
    - if: cuda
      then:
        - cuda-version ${{ cuda_compiler_version }}.*
        - cuda-cudart-dev
        - cuda-nvrtc-dev
        - cuda-nvtx-dev
        - cudnn <9.11  # Later ones drop the V100.
        - libcublas-dev
        - libcufft-dev
        - libcurand-dev
        - libcusolver-dev
        - libcusparse-dev
        - nccl
  run:
    - libopencv * headless*
    - libtorch * ${{ flavour }}_mkl*
    - if: cuda
      then: [__cuda, libcudnn <9.11]

tests:
  - script:
      - consilium demo -o demo
      - test -s demo/report.html

about:
  summary: Trains, cross-validates and combines ensembles of chest X-ray classifiers
