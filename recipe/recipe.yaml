# rattler-build build --recipe recipe --channel conda-forge
# The program for CPUs. The versions are those of environment/build.txt and cpu.txt.
package:
  name: consilium
  version: 0.1.0

source:
  path: ..

build:
  number: 0
  script:
    - cmake -S . -B build-package -G Ninja ${CMAKE_ARGS} -DCMAKE_PREFIX_PATH="${PREFIX}" -DCONSILIUM_TESTS=OFF
    - cmake --build build-package --parallel "${CPU_COUNT}"
    - cmake --install build-package --prefix "${PREFIX}"

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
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
    - libtorch 2.10.* cpu_mkl*
    - nlohmann_json 3.12.*
    - openjpeg 2.5.*
    - openmpi 5.0.*
    - openssl 3.*
    - pugixml 1.15.*
    - toml11 4.4.*
    - xxhash 0.8.*
    - zlib
  run:
    - libopencv * headless*
    - libtorch * cpu_mkl*

tests:
  - script:
      - consilium demo -o demo
      - test -s demo/report.html

about:
  summary: Trains, cross-validates and combines ensembles of chest X-ray classifiers
