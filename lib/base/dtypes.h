/* Every element type: our enumerator, Python's name, libtorch's name, its size and its family.
 * The bridge finds libtorch's numbers by name, so a type that an old libtorch lacks needs no #if.
 */
#ifndef BASE_DTYPES_H
#define BASE_DTYPES_H

#define DTYPES(X)                                                                 \
    X(TCH_UINT8, "uint8", "Byte", 1, DTYPE_INTEGER)                               \
    X(TCH_INT64, "int64", "Long", 8, DTYPE_INTEGER)                               \
    X(TCH_FLOAT32, "float32", "Float", 4, DTYPE_REAL)                             \
    X(TCH_FLOAT64, "float64", "Double", 8, DTYPE_REAL)                            \
    X(TCH_BOOL, "bool", "Bool", 1, DTYPE_BOOLEAN)                                 \
    X(TCH_INT8, "int8", "Char", 1, DTYPE_INTEGER)                                 \
    X(TCH_INT16, "int16", "Short", 2, DTYPE_INTEGER)                              \
    X(TCH_INT32, "int32", "Int", 4, DTYPE_INTEGER)                                \
    X(TCH_UINT16, "uint16", "UInt16", 2, DTYPE_INTEGER)                           \
    X(TCH_UINT32, "uint32", "UInt32", 4, DTYPE_INTEGER)                           \
    X(TCH_UINT64, "uint64", "UInt64", 8, DTYPE_INTEGER)                           \
    X(TCH_FLOAT16, "float16", "Half", 2, DTYPE_REAL)                              \
    X(TCH_BFLOAT16, "bfloat16", "BFloat16", 2, DTYPE_REAL)                        \
    X(TCH_COMPLEX32, "complex32", "ComplexHalf", 4, DTYPE_COMPLEX)                \
    X(TCH_COMPLEX64, "complex64", "ComplexFloat", 8, DTYPE_COMPLEX)               \
    X(TCH_COMPLEX128, "complex128", "ComplexDouble", 16, DTYPE_COMPLEX)           \
    X(TCH_BCOMPLEX32, "bcomplex32", "BComplex32", 4, DTYPE_COMPLEX)               \
    X(TCH_QINT8, "qint8", "QInt8", 1, DTYPE_QUANTIZED)                            \
    X(TCH_QUINT8, "quint8", "QUInt8", 1, DTYPE_QUANTIZED)                         \
    X(TCH_QINT32, "qint32", "QInt32", 4, DTYPE_QUANTIZED)                         \
    X(TCH_QUINT4X2, "quint4x2", "QUInt4x2", 1, DTYPE_QUANTIZED)                   \
    X(TCH_QUINT2X4, "quint2x4", "QUInt2x4", 1, DTYPE_QUANTIZED)                   \
    X(TCH_FLOAT8_E5M2, "float8_e5m2", "Float8_e5m2", 1, DTYPE_REAL)               \
    X(TCH_FLOAT8_E4M3FN, "float8_e4m3fn", "Float8_e4m3fn", 1, DTYPE_REAL)         \
    X(TCH_FLOAT8_E5M2FNUZ, "float8_e5m2fnuz", "Float8_e5m2fnuz", 1, DTYPE_REAL)   \
    X(TCH_FLOAT8_E4M3FNUZ, "float8_e4m3fnuz", "Float8_e4m3fnuz", 1, DTYPE_REAL)   \
    X(TCH_FLOAT8_E8M0FNU, "float8_e8m0fnu", "Float8_e8m0fnu", 1, DTYPE_REAL)      \
    X(TCH_FLOAT8_E5M3FNU, "float8_e5m3fnu", "Float8_e5m3fnu", 1, DTYPE_REAL)      \
    X(TCH_FLOAT4_E2M1FN_X2, "float4_e2m1fn_x2", "Float4_e2m1fn_x2", 1, DTYPE_RAW) \
    X(TCH_BITS1X8, "bits1x8", "Bits1x8", 1, DTYPE_RAW)                            \
    X(TCH_BITS2X4, "bits2x4", "Bits2x4", 1, DTYPE_RAW)                            \
    X(TCH_BITS4X2, "bits4x2", "Bits4x2", 1, DTYPE_RAW)                            \
    X(TCH_BITS8, "bits8", "Bits8", 1, DTYPE_RAW)                                  \
    X(TCH_BITS16, "bits16", "Bits16", 2, DTYPE_RAW)                               \
    X(TCH_UINT1, "uint1", "UInt1", 1, DTYPE_RAW)                                  \
    X(TCH_UINT2, "uint2", "UInt2", 1, DTYPE_RAW)                                  \
    X(TCH_UINT3, "uint3", "UInt3", 1, DTYPE_RAW)                                  \
    X(TCH_UINT4, "uint4", "UInt4", 1, DTYPE_RAW)                                  \
    X(TCH_UINT5, "uint5", "UInt5", 1, DTYPE_RAW)                                  \
    X(TCH_UINT6, "uint6", "UInt6", 1, DTYPE_RAW)                                  \
    X(TCH_UINT7, "uint7", "UInt7", 1, DTYPE_RAW)                                  \
    X(TCH_INT1, "int1", "Int1", 1, DTYPE_RAW)                                     \
    X(TCH_INT2, "int2", "Int2", 1, DTYPE_RAW)                                     \
    X(TCH_INT3, "int3", "Int3", 1, DTYPE_RAW)                                     \
    X(TCH_INT4, "int4", "Int4", 1, DTYPE_RAW)                                     \
    X(TCH_INT5, "int5", "Int5", 1, DTYPE_RAW)                                     \
    X(TCH_INT6, "int6", "Int6", 1, DTYPE_RAW)                                     \
    X(TCH_INT7, "int7", "Int7", 1, DTYPE_RAW)

#endif
