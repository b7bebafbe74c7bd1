# For rattler-build. See doc/packaging.md.
package:
  name: torchc-lite
  version: 0.2.0

source:
  path: ../../..

build:
  number: 0
  skip: not linux
  script:
    - autoreconf -fi
    - mkdir -p build/conda-lite && cd build/conda-lite
    - ../../configure --prefix="$PREFIX" --without-libtorch PYTHON="$BUILD_PREFIX/bin/python"
    - make -j"$CPU_COUNT"
    - make install
    - rm "$PREFIX/lib/libtorchc-lite.la"

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - autoconf
    - automake
    - libtool
    - make
    - pkg-config
    - python >=3.9
  host:
    - jansson
    - libdeflate
    - libgomp
    - libiconv
    - libutf8proc
    - libzip
    - pcre2
    - zlib
  run_constraints:
    # The package torchc has these files too.
    - torchc <0a0
  run_exports:
    - ${{ pin_subpackage('torchc-lite', upper_bound=None) }}

tests:
  - files:
      source:
        - tests/clients/c/infer.c
        - tests/data/lite/perceptron.pt2
    requirements:
      run:
        - ${{ compiler('c') }}
        - ${{ stdlib('c') }}
        - pkg-config
    script:
      - $CC tests/clients/c/infer.c $(pkg-config --cflags --libs torchc-lite) -o infer
      - ./infer tests/data/lite/perceptron.pt2

about:
  summary: PyTorch for C, without libtorch
  description: |
    Runs programs from torch.export on the CPU, with a subset of torchc's functions, no libtorch
    and no C++ runtime.
  license: BSD-3-Clause
  license_file: LICENSE
