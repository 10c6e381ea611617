/* The standard's tables of types, as X(name in a routine, C type). They owe nothing to the header's generator. */
#ifndef TYPES_H
#define TYPES_H

#define SIGNED_WORDS(X) X(int, int) X(long, long) X(longlong, long long)
#define UNSIGNED_WORDS(X) X(uint, unsigned int) X(ulong, unsigned long) X(ulonglong, unsigned long long)
#define EXACT_WORDS(X) X(int32, int32_t) X(int64, int64_t) X(uint32, uint32_t) X(uint64, uint64_t)
#define EXACT_NARROW(X) X(int8, int8_t) X(int16, int16_t) X(uint8, uint8_t) X(uint16, uint16_t)
#define SHORT_REALS(X) X(float, float) X(double, double)
#define REALS(X) SHORT_REALS(X) X(longdouble, long double)

#define BITWISE_AMO_TYPES(X) UNSIGNED_WORDS(X) EXACT_WORDS(X)
#define STANDARD_AMO_TYPES(X) SIGNED_WORDS(X) BITWISE_AMO_TYPES(X) X(size, size_t) X(ptrdiff, ptrdiff_t)
#define EXTENDED_AMO_TYPES(X) SHORT_REALS(X) STANDARD_AMO_TYPES(X)

#define BITWISE_REDUCTION_TYPES(X) \
    X(uchar, unsigned char) X(ushort, unsigned short) UNSIGNED_WORDS(X) EXACT_NARROW(X) EXACT_WORDS(X) X(size, size_t)
#define OTHER_RMA_TYPES(X) \
    X(char, char) X(schar, signed char) X(short, short) SIGNED_WORDS(X) X(ptrdiff, ptrdiff_t) REALS(X)
#define RMA_TYPES(X) BITWISE_REDUCTION_TYPES(X) OTHER_RMA_TYPES(X)

#define RMA_BITS(X) X(8) X(16) X(32) X(64) X(128)

/* X(a unique name, name in a routine, type, type of each part) */
#ifdef __cplusplus
#include <complex>
__extension__ typedef float _Complex complex_float;
__extension__ typedef double _Complex complex_double;
#define CXX_COMPLEX_TYPES(X) \
    X(std_complexf, complexf, std::complex<float>, float) X(std_complexd, complexd, std::complex<double>, double)
#else
typedef float _Complex complex_float;
typedef double _Complex complex_double;
#define CXX_COMPLEX_TYPES(X)
#endif
#define COMPLEX_TYPES(X) \
    X(complexf, complexf, complex_float, float) X(complexd, complexd, complex_double, double) CXX_COMPLEX_TYPES(X)

#endif
