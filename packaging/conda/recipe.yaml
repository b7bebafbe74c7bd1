# For rattler-build. See doc/packaging.md.
package:
  name: torchc
  version: 0.2.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  dynamic_linking:
    # Clients load the library through a link in lib/torchc, from where $ORIGIN would miss libtorch.
    binary_relocation: false
  script:
    - autoreconf -fi
    - mkdir -p build/conda && cd build/conda
    - ../../configure --prefix="$PREFIX" --with-libtorch="$PREFIX" --without-mpi PYTHON="$BUILD_PREFIX/bin/python"
    - make -j"$CPU_COUNT"
    - make install
    - rm "$PREFIX"/lib/libtorchc*.la

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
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
    - libiconv
    - libtorch ${{ libtorch }}.* cpu*
    - libutf8proc
    - libzip
    - llvm-openmp
    - pcre2
    - zlib
  run:
    # The library is built for one libtorch. Programs that use it are not.
    - libtorch ${{ libtorch }}.* cpu*
  run_exports:
    - ${{ pin_subpackage('torchc', upper_bound=None) }}

tests:
  - files:
      source:
        - examples/hello.c
    requirements:
      run:
        - ${{ compiler('c') }}
        - ${{ stdlib('c') }}
        - pkg-config
    script:
      - $CC examples/hello.c $(pkg-config --cflags --libs torchc) -o hello
      - ./hello | grep -F '[ 9., 13.]'

about:
  summary: PyTorch for C
  description: |
    Tensors, autograd, operators, layers, optimizers and exported models of libtorch, behind a
    C ABI that stays the same whichever libtorch is underneath.
  license: BSD-3-Clause
  license_file: LICENSE
