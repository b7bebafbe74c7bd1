libtorch: ["2.14.1"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
